package alerts

// holderMail mails an alert to the AlertTo of its webhook's holder. It is a mail of its
// own, so that a partner does not learn the administrators' addresses.
type holderMail struct{ mailChannel }

func (holderMail) Name() string { return "holder" }

// SendsMail reports whether one of the channels is mail.
func (n *Notifier) SendsMail() bool { return n.newHolderQueue() != nil }

// newHolderQueue returns the queue for mails to holders, or nil if there is no mail server. It is separate from the administrators' queue, so
// that a holder's slow mail server does not delay their alerts.
func (n *Notifier) newHolderQueue() *queue {
	for _, channel := range n.Channels {
		if mail, isMail := channel.(mailChannel); isMail {
			return newQueue(mail)
		}
	}
	return nil
}

// mailing returns a channel that mails the given addresses, and shares its turn and its waiting limit with q.
func (q *queue) mailing(to []string) Channel {
	mail, _ := q.Channel.(mailChannel)
	mail.to = to
	return &queue{Channel: holderMail{mail}, turn: q.turn, waiting: q.waiting}
}
