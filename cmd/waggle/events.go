package main

import (
	"context"
	"strings"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/client"
)

type eventsCmd struct {
	Search eventsSearchCmd `cmd:"" default:"withargs" aliases:"list" help:"Find events by text in their Data, or list them. This is the default."`
	Show   eventsShowCmd   `cmd:"" help:"Show an event, which webhooks got it, and which still wait."`
	Erase  eventsEraseCmd  `cmd:"" help:"Erase the Data of one event, or of all that meet a condition, such as one customer's."`
	gatewayFlags
}

type eventsSearchCmd struct {
	Text  string `arg:"" optional:"" help:"Text to find in Data, such as an order number."`
	Event string `placeholder:"NAME" help:"Only this event, or those that match a pattern such as 'order.*'."`
	periodFlags
	listFlags
}

func (cmd *eventsSearchCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	found := c.Events(ctx, api.EventFilter{Period: cmd.period(), Event: cmd.Event, Search: cmd.Text})
	return showList(out, cmd.listFlags, found, "No event matches.", func(events []api.Event) view {
		return table(events, []string{"ID", "PUBLISHED", "EVENT", "DATA"}, func(e api.Event) []string {
			return []string{e.ID, stamp(e.CreatedAt), e.Event, excerpt(e, cmd.Text)}
		})
	})
}

// excerpt returns the start of an event's Data, or the part around the searched text if the start does not include it.
func excerpt(e api.Event, searched string) string {
	const width, lead = 64, 24
	if e.Erased {
		return "(erased)"
	}
	data := []rune(string(e.Data))
	before, _, found := strings.Cut(strings.ToLower(string(e.Data)), strings.ToLower(searched))
	if at := len([]rune(before)); found && at > lead && at+len(searched) >= width {
		return shorten("…"+string(data[at-lead:]), width)
	}
	return shorten(string(data), width)
}

type eventsShowCmd struct {
	ID string `arg:"" help:"The event's id."`
	jsonFlag
}

func (cmd *eventsShowCmd) Run(ctx context.Context, out *output, c *client.Client) error {
	e, err := c.Event(ctx, cmd.ID)
	if err != nil {
		return err
	}
	data := document(e.Data)
	if e.Erased {
		data = line("Its Data was erased.")
	}
	deliveries := deliveryTable(e.Deliveries)
	if len(e.Deliveries)+len(e.Waiting)+len(e.Skipped) == 0 {
		deliveries = line("No webhook got this event, and none waits for it.")
	}
	waiting := table(e.Waiting, []string{"WAITING WEBHOOK", "REASON", "URL"}, func(w api.Wait) []string {
		return []string{w.WebhookID, string(w.Reason), w.URL}
	})
	skipped := table(e.Skipped, []string{"NOT SENT TO WEBHOOK", "REASON", "URL"}, func(s api.Skip) []string {
		return []string{s.WebhookID, string(s.Reason), s.URL}
	})
	return out.show(cmd.JSON, e,
		fields("Id", e.ID, "Event", e.Event.Event, "Module", e.Module, "Published", stamp(e.CreatedAt)),
		data, deliveries, waiting, skipped)
}
