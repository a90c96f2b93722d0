//go:build integration

package examples

import "testing"

func TestIntegrationDailySurvives200Kills(t *testing.T) { killDaily(t, 200) }
