package fit

// Shares divides total evenly among those who want a part, and gives what one does not need to the
// others. What cannot be divided goes to the first.
func Shares(wants []int, total int) []int {
	shares := make([]int, len(wants))
	for total > 0 {
		wanting := 0
		for i, want := range wants {
			if shares[i] < want {
				wanting++
			}
		}
		if wanting == 0 {
			break
		}
		each := max(total/wanting, 1)
		for i, want := range wants {
			more := min(each, want-shares[i], total)
			shares[i], total = shares[i]+more, total-more
		}
	}
	return shares
}
