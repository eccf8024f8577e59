package wire

// Template is the name of the format whose body is a webhook's own template, filled in.
const Template = "template"

// template returns a format that signs as standard does, and sends the event's Data
// as the whole body. It does not fill in a template: that is up to the sender.
func template() Format {
	f := standard()
	f.Name = Template
	f.appendBody = Direct().appendBody
	// Chat services take few messages a second, and their readers expect them in order.
	f.Concurrency = 1
	return f
}

// AllNames lists every format: those that Names returns, followed by Template.
func AllNames() []string { return append(Names(), Template) }
