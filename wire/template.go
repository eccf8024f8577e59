package wire

// Template is the name of the format whose body is a webhook's own template, filled in.
const Template = "template"

// template has the headers of standard. Its body is the event's Data, which the sender has made from the template.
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
