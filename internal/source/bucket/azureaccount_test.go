package bucket

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

func TestFindAzureAccount(t *testing.T) {
	const team, china = "https://team.blob.core.windows.net", "https://team.blob.core.chinacloudapi.cn"
	type vars = map[string]string
	for _, c := range []struct {
		endpoint string
		env      vars
		want     azureAccount
	}{
		{"", vars{azureAccountEnv: "team", azureKeyEnv: "k"}, azureAccount{server: team, name: "team", key: "k"}},
		{team + "/", vars{azureKeyEnv: "k"}, azureAccount{server: team, name: "team", key: "k"}},
		{team, vars{azureAccountEnv: "other", azureKeyEnv: "k"}, azureAccount{server: team, name: "team"}},
		{"", vars{
			azureConnectionEnv: "AccountName=team;AccountKey=k==;EndpointSuffix=core.chinacloudapi.cn;",
		}, azureAccount{server: china, name: "team", key: "k=="}},
		{"", vars{azureAccountEnv: "team", azureConnectionEnv: "AccountName=other;AccountKey=k"}, azureAccount{server: team, name: "team"}},
		{"https://files.example.com", vars{azureSASEnv: "sig=s\n"}, azureAccount{server: "https://files.example.com", sas: "sig=s"}},
	} {
		got, err := findAzureAccount(config.Source{Endpoint: c.endpoint}, driver.Env{Getenv: func(name string) string { return c.env[name] }})
		if err != nil || got != c.want {
			t.Errorf("%q with %v: got %+v, %v, want %+v", c.endpoint, c.env, got, err, c.want)
		}
	}
}
