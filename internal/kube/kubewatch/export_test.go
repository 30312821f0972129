package kubewatch

// Watches returns how many watches are open or being opened.
func (c *Cluster) Watches() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	count := 0
	for _, g := range c.groups {
		g.mu.Lock()
		count += len(g.feeds)
		g.mu.Unlock()
	}
	return count
}
