package alerts

// holderMail mails an alert to the AlertTo of its webhook's holder. It is a mail of its
// own, so that a partner does not learn the administrators' addresses.
type holderMail struct{ mailChannel }

func (holderMail) Name() string { return "holder" }

// SendsMail reports whether one of the channels is mail.
func (n *Notifier) SendsMail() bool { return n.newHolderQueue() != nil }

// newHolderQueue returns the queue of the mails to holders, or nil if there is no mail server.
// It is apart from the administrators', which a slow recipient then does not hold up.
func (n *Notifier) newHolderQueue() *queue {
	for _, channel := range n.Channels {
		if mail, isMail := channel.(mailChannel); isMail {
			return newQueue(mail)
		}
	}
	return nil
}

// mailing returns a channel to some addresses that takes its turn in a queue of mails.
func (q *queue) mailing(to []string) Channel {
	mail, _ := q.Channel.(mailChannel)
	mail.to = to
	return &queue{Channel: holderMail{mail}, turn: q.turn, waiting: q.waiting}
}
