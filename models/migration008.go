package models

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/pressly/goose/v3"

	chunkformat "github.com/waggle/waggle/models/internal/chunk"
)

// deliveriesMigration brings the deliveries of schema 2 into today's form. It is in Go, since
// that schema listed new deliveries in a packed column of the table cuts, which SQL cannot read.
func deliveriesMigration(shared bool) *goose.Migration {
	up := func(ctx context.Context, tx *sql.Tx) error {
		if err := unpackCuts(ctx, tx, shared); err != nil {
			return err
		}
		for _, statement := range []string{
			// Nothing tells which pending deliveries were in flight.
			"UPDATE deliveries SET doubtful = 1 WHERE due_at > 0",
			// The times 1 and 2 are Untried and AtOnce.
			"UPDATE deliveries SET due_at = 2 WHERE due_at = 1 AND attempts > 0",
			"UPDATE deliveries SET due_at = 1 WHERE due_at > 0 AND attempts = 0",
			// The end of an outage that is under way must still revive its deliveries.
			"UPDATE deliveries SET last_failure = 1 WHERE state <> 1 AND attempts > 0 AND " +
				"attempted_at >= (SELECT failing_since FROM lanes WHERE lanes.id = deliveries.lane_id AND failing_since > 0)",
			// A closed delivery without events is an erased direct send.
			"UPDATE deliveries SET closed = 2 WHERE closed = 1 AND reach = 0",
			// Each delivery had at least one event.
			"UPDATE stats SET events = delivered",
		} {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	}
	return goose.NewGoMigration(8, &goose.GoFunc{RunTx: up}, nil)
}

// unpackCuts gives each delivery that is only listed in a cut a pending row.
func unpackCuts(ctx context.Context, tx *sql.Tx, shared bool) error {
	var listed []Delivery
	rows, err := tx.QueryContext(ctx, "SELECT id, deliveries FROM cuts")
	err = eachRow(rows, err, func(rows *sql.Rows) error {
		var key, list []byte
		if err := rows.Scan(&key, &list); err != nil {
			return err
		}
		deliveries, err := readCut(key, list)
		if err != nil {
			return fmt.Errorf("the row %x of the table cuts: %w", key, err)
		}
		listed = append(listed, deliveries...)
		return nil
	})
	if err != nil {
		return err
	}
	unlessThere := "ON CONFLICT DO NOTHING"
	if shared {
		unlessThere = "ON DUPLICATE KEY UPDATE size = size"
	}
	insert := "INSERT INTO deliveries (account_id, id, lane_id, size, reach, seqs, state, due_at, scheduled_at, attempts) " +
		"VALUES (?, ?, ?, ?, ?, ?, 0, 1, 1, 0) "
	for _, d := range listed {
		_, err := tx.ExecContext(ctx, insert+unlessThere, d.LaneID.Account(), d.ID[:], int64(d.LaneID), d.Size, d.reach(), chunkformat.AppendPositions(nil, d.Seqs))
		if err != nil {
			return err
		}
	}
	return nil
}

// readCut reads a row of the table cuts. Its key starts with the lane. Its list has the id, the size and the positions of each delivery.
// The size is a varint, and the id and the positions are each preceded by their length.
func readCut(key, list []byte) (deliveries []Delivery, err error) {
	damaged := len(key) < 8
	number := func() int {
		value, length := binary.Uvarint(list)
		damaged = damaged || length <= 0
		list = list[max(length, 0):]
		return int(min(value, 1<<30))
	}
	field := func() []byte {
		length := min(number(), 1<<30)
		damaged = damaged || length > len(list)
		value := list[:min(length, len(list))]
		list = list[len(value):]
		return value
	}
	for len(list) > 0 {
		id := field()
		size := number()
		seqs, err := chunkformat.ReadPositions(field())
		if err != nil || damaged || len(id) != len(ID{}) {
			return nil, errors.New("it is damaged")
		}
		deliveries = append(deliveries, NewDelivery(ID(id), LaneID(binary.BigEndian.Uint64(key)), seqs, size))
	}
	return deliveries, nil
}
