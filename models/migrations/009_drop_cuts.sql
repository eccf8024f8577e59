-- Migration 8, in migration008.go, has given each delivery of this table a row of its own.

-- +goose Up
DROP TABLE IF EXISTS cuts;
