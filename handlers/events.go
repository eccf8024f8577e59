package handlers

import (
	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/internal/gateway"
)

func publishEvents(c *call) error {
	key, err := c.idempotencyKey()
	if err != nil {
		return err
	}
	body, err := c.body(api.MaxPublishBytes)
	if err != nil {
		return err
	}
	events, isArray, err := api.DecodeEvents(body)
	if err != nil {
		return undecodable(err)
	}
	return c.accepted(c.Gateway.Publish(c.ctx, c.who, gateway.Publication{Events: events, IsArray: isArray, IdempotencyKey: key}))
}

func listEvents(c *call) error {
	paging, period, err := c.listQuery()
	if err != nil {
		return err
	}
	return c.ok(c.Gateway.Events(c.ctx, c.who, api.EventFilter{Period: period, Event: c.query("Event"), Search: c.query("Search")}, paging))
}

func showEvent(c *call) error { return c.ok(c.Gateway.Event(c.ctx, c.who, c.Param("id"))) }

func eraseEvent(c *call) error { return c.empty(c.Gateway.EraseEvent(c.ctx, c.who, c.Param("id"))) }

func eraseEvents(c *call) error {
	return withBody(c, func(request api.EraseRequest) error {
		return c.accepted(c.Gateway.EraseEvents(c.ctx, c.who, request))
	})
}

func listEventTypes(c *call) error { return c.ok(c.Gateway.EventTypes(c.ctx)) }

func putEventType(c *call) error {
	nameOf := func(eventType api.EventType) string { return eventType.Name }
	return withEdited(c, nameOf, func(request api.EventTypeRequest) error {
		return c.ok(c.Gateway.PutEventType(c.ctx, c.who, c.Param("name"), request))
	})
}

func deleteEventType(c *call) error {
	return c.empty(c.Gateway.DeleteEventType(c.ctx, c.who, c.Param("name")))
}
