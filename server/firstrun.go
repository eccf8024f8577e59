package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/internal/gateway"
)

// firstRun creates an account with the scope admin if there is no admin key that never
// expires. The account is called admin or, if that name is taken, admin-2 and so on.
func (s *Server) firstRun(ctx context.Context) error {
	name := "admin"
	for n := 2; ; n++ {
		exists, err := s.store.HasAdmin(ctx)
		if err != nil || exists {
			return err
		}
		// After a conflict, either another node was quicker or the name is taken.
		err = s.createAdmin(ctx, name)
		if refusal, ok := errors.AsType[*gateway.Error](err); !ok || refusal.Kind != gateway.Conflict {
			return err
		}
		name = fmt.Sprintf("admin-%d", n)
	}
}

// createAdmin creates an admin account. It writes the credentials to disk first, so that no crash can leave an account whose credentials are
// lost.
func (s *Server) createAdmin(ctx context.Context, name string) error {
	admin := gateway.Generated(api.AccountRequest{Username: name})
	staged, err := s.config.stage(adminFile, fmt.Sprintf("WAGGLE_URL=%s\nWAGGLE_USERNAME=%s\nWAGGLE_PASSWORD=%s\nWAGGLE_API_KEY=%s\n",
		s.URL(), admin.Username, admin.Password, admin.APIKey))
	if err != nil {
		return err
	}
	_, err = gateway.NewDirectory(s.store).CreateAccount(ctx, auth.Operator(), api.AccountRequest{
		Username: admin.Username, Password: admin.Password, APIKey: admin.APIKey, Scopes: auth.All.Names(),
	})
	if refusal, ok := errors.AsType[*gateway.Error](err); ok && refusal.Kind == gateway.Conflict {
		return cmp.Or(os.Remove(staged), err)
	}
	if err != nil {
		return fmt.Errorf("create the account %s (if it exists after all, its credentials are in %s): %w", name, staged, err)
	}
	if err := os.Rename(staged, s.config.path(adminFile)); err != nil {
		return err
	}
	s.config.syncFolder()
	s.admin = &admin
	s.config.Log.Info("created the account "+name, "credentials", s.config.path(adminFile))
	return nil
}
