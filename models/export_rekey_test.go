package models

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// SealedColumns returns each sealed column with its table before it and its primary key after it, sorted.
func SealedColumns() (columns []string) {
	for _, c := range sealedColumns() {
		columns = append(columns, c.table+" "+c.name+" "+strings.Join(c.key, " "))
	}
	slices.Sort(columns)
	return columns
}

// Exec changes the database behind the Store's back.
func (s *Store) Exec(statement string, args ...any) error {
	return s.write.Exec(statement, args...).Error
}

// CheckPagesOfSecrets returns an error unless pages of each small size yield so many secrets, each once.
func (s *Store) CheckPagesOfSecrets(ctx context.Context, want int) error {
	columns := sealedColumns()
	secrets := columns[slices.IndexFunc(columns, func(c sealedColumn) bool { return c.table == "secrets" })]
	for size := 1; size <= 8; size++ {
		var keys []string
		var after []any
		for len(keys) <= want {
			page, err := s.sealedRows(ctx, secrets, after, size)
			if err != nil {
				return err
			}
			if len(page) == 0 {
				break
			}
			for _, row := range page {
				keys = append(keys, fmt.Sprint(row.key))
				after = row.key
			}
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(keys))); len(keys) != want || len(distinct) != want {
			return fmt.Errorf("pages of %d gave %d rows, %d of them distinct, want %d", size, len(keys), len(distinct), want)
		}
	}
	return nil
}
