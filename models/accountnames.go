package models

import "context"

// AccountsNamed returns the accounts that have one of these names, which must come from FoldName.
func (s *Store) AccountsNamed(ctx context.Context, folded []string) ([]Account, error) {
	return all[Account](ctx, s.read, where("folded_name IN ?", folded))
}
