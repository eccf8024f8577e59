package server

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

// firstRun creates admin on a database with no account. The credentials are on
// disk before the account exists, so no crash can lose them.
func (s *Server) firstRun(ctx context.Context) error {
	if exists, err := s.store.HasAccounts(ctx); err != nil || exists {
		return err
	}
	admin := gateway.Generated(api.AccountRequest{Username: "admin"})
	staged, err := s.config.stage(adminFile, fmt.Sprintf("WAGGLE_URL=%s\nWAGGLE_USERNAME=%s\nWAGGLE_PASSWORD=%s\nWAGGLE_API_KEY=%s\n",
		s.URL(), admin.Username, admin.Password, admin.APIKey))
	if err != nil {
		return err
	}
	_, err = gateway.NewDirectory(s.store).CreateAccount(ctx, auth.Operator(), api.AccountRequest{
		Username: admin.Username, Password: admin.Password, APIKey: admin.APIKey, Scopes: auth.All.Names(),
	})
	if refusal, ok := errors.AsType[*gateway.Error](err); ok && refusal.Kind == gateway.Conflict {
		// Another node was quicker.
		return os.Remove(staged)
	}
	if err != nil {
		return fmt.Errorf("create the account admin (if it exists after all, its credentials are in %s): %w", staged, err)
	}
	if err := os.Rename(staged, s.config.path(adminFile)); err != nil {
		return err
	}
	s.config.syncFolder()
	s.admin = &admin
	s.config.Log.Info("created the account admin", "credentials", s.config.path(adminFile))
	return nil
}
