package policy

import (
	"os"
	"testing"
)

func TestCredential(t *testing.T) {
	where := newWhere(t)
	write(t, where.Home.PolicyFile(), `
paths = { credential = ["*.secret", "vault"], credential_exceptions = [".env.ci"] }
workspace.shared = ["~/Workspace/.env.local", "~/Workspace/common", "~/Workspace/more/**"]`)
	for name, text := range map[string]string{
		"plain/.npmrc": "save-exact=true", "token/.npmrc": "//r/:_authToken=abc", "cert.pem": "-----BEGIN CERTIFICATE-----",
		"key.pem": "-----BEGIN EC PRIVATE KEY-----", "testdata/key.pem": "-----BEGIN EC PRIVATE KEY-----",
	} {
		write(t, where.Projects[0]+"/"+name, text)
	}
	scope := load(t, where).Scope(where)
	for rel, want := range map[string]bool{
		".ssh/config": true, ".SSH/config": true, ".sshd/x": false, ".zsh_history": true, "Library/Keychains/a": true,
		"Workspace/.env.local": false, "Workspace/.env": true, "Workspace/common/.env": true, "Workspace/more/.env": true,
		"Workspace/a/.env": true, "Workspace/a/.ENV": true, "Workspace/a/web/.env.production": true, "Workspace/a/prod.env": true,
		"Workspace/a/.env.example": false, "Workspace/a/example.env": false, "Workspace/a/.env.ci": false, "Workspace/a/.env/bin/python": false,
		"Workspace/a/env.py": false, "Workspace/a/x/db.secret": true, "Workspace/a/vault/a/b": true, "Workspace/a/id_rsa.pub": false,
		"Workspace/a/plain/.npmrc": false, "Workspace/a/token/.npmrc": true, "Workspace/a/cert.pem": false, "Workspace/a/key.pem": true,
		"Workspace/a/testdata/key.pem": false, "Workspace/a/testdata/.env": true,
	} {
		if _, got := scope.Credential(where.Home.Join(rel)); got != want {
			t.Errorf("Credential(%s) = %v", rel, got)
		}
	}
}

func TestAHomeInASystemDirectoryIsNoToolchain(t *testing.T) {
	scope := Default().Scope(Where{Home: "/usr/home/me"})
	for p, want := range map[string]bool{"/usr/include/a.h": true, "/usr/home/me/.rustup/a": true, "/usr/home/me/taxes": false, "/usr/home": false} {
		if _, got := scope.Readable(p); got != want {
			t.Errorf("Readable(%s) = %v", p, got)
		}
	}
}

func TestPlacesAreFoundThroughLinks(t *testing.T) {
	where := newWhere(t)
	dotfiles := where.Projects[0]
	write(t, dotfiles+"/ssh/config", "")
	for link, target := range map[string]string{".ssh": "/ssh", ".gemini": "/gemini"} {
		if err := os.Symlink(dotfiles+target, where.Home.Join(link)); err != nil {
			t.Fatal(err)
		}
	}
	scope := Default().Scope(where)
	if !scope.LinkedCredential(dotfiles+"/ssh/config") || !scope.GateFile(dotfiles+"/gemini/config/hooks.json") {
		t.Error("a linked place was missed")
	}
	if scope.LinkedCredential(dotfiles+"/sshfs") || scope.GateFile(dotfiles+"/README.md") {
		t.Error("an ordinary file was taken for a linked place")
	}
}

func TestAgysOwnFiles(t *testing.T) {
	where := newWhere(t)
	scope := Default().Scope(where)
	for rel, want := range map[string]struct{ gateFile, state bool }{
		".gemini/config/hooks.json":                              {true, false},
		".gemini/config/agy-auto/state/tokens/a":                 {true, true},
		".gemini/oauth_creds.json":                               {true, true},
		".gemini/config/mcp_config.json":                         {true, true},
		".gemini/GEMINI.md":                                      {false, false},
		".gemini/skills/token-counter/SKILL.md":                  {false, false},
		".gemini/antigravity-cli/brain/other/plan.md":            {true, true},
		".gemini/antigravity-cli/brain/mine/plan.md":             {false, false},
		".gemini/antigravity-cli/brain/mine/.system_generated/x": {true, false},
		".agents/hooks.json":                                     {true, false},
		"Workspace/a/sub/_agent/Hooks.json":                      {true, false},
		"Workspace/a/.agents":                                    {true, false},
		"Workspace/a/.agents/rules/style.md":                     {false, false},
		"Workspace/a/src/agents/hooks.json":                      {false, false},
	} {
		p := where.Home.Join(rel)
		if gateFile, state := scope.GateFile(p), scope.GateState(p, false); gateFile != want.gateFile || state != want.state {
			t.Errorf("%s: gateFile %v, state %v", rel, gateFile, state)
		}
	}
}

func TestAllowsHost(t *testing.T) {
	p := Policy{FastAllow: FastAllow{AllowedDomains: []string{"go.dev", "*.example.com", "localhost:3000"}}}
	for address, want := range map[[2]string]bool{
		{"go.dev", ""}: true, {"pkg.go.dev", ""}: false, {"evilgo.dev", ""}: false, {"a.example.com", "443"}: true,
		{"example.com", ""}: false, {"notexample.com", ""}: false, {"localhost", "3000"}: true, {"localhost", "22"}: false, {"", ""}: false,
	} {
		if p.AllowsHost(address[0], address[1]) != want {
			t.Errorf("%v: want %v", address, want)
		}
	}
}
