package sqlsink

import (
	"context"
	"database/sql"
)

// transaction is the one in which a partition is written.
type transaction struct {
	*sql.Tx
	beforeCommit []string // statements; see forbidCommits
}

// begin starts a transaction. forUser says that the user's own statements will run in it.
func (c *connection) begin(ctx context.Context, forUser bool) (transaction, error) {
	if c.dialect == postgres {
		tx, err := c.beginPostgres(ctx)
		return transaction{Tx: tx}, err
	}
	tx, err := c.BeginTx(ctx, nil)
	if err != nil || c.dialect != mysql || !forUser {
		return transaction{Tx: tx}, err
	}
	beforeCommit, err := forbidCommits(ctx, tx)
	if err != nil {
		_ = tx.Rollback() // the first error says more
	}
	return transaction{tx, beforeCommit}, err
}

func (tx transaction) commit(ctx context.Context) error {
	for _, statement := range tx.beforeCommit {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return tx.Commit()
}
