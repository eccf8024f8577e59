package dispatch

// Forget implements cluster.Lanes. The next poll finds the accounts again.
func (d shardLanes) Forget() {
	for _, a := range d.allAccounts() {
		d.forget(a.id)
	}
}
