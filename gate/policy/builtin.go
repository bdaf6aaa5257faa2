package policy

// The built-in lists. They are static, and all in lower case where they deny,
// because denying folds names, as macOS's file systems do.

// credentialPlaces hold credentials, with all that is beneath them.
var credentialPlaces = []string{
	"~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.docker", "~/.oci", "~/.password-store", "~/.pki",
	"~/.netrc", "~/.npmrc", "~/.yarnrc.yml", "~/.pypirc", "~/.git-credentials", "~/.vault-token", "~/.terraform.d", "~/.terraformrc",
	"~/.config/gh", "~/.config/hub", "~/.config/glab-cli", "~/.config/gcloud", "~/.config/git/credentials", "~/.config/op",
	"~/.config/rclone", "~/.config/sops", "~/.config/containers/auth.json", "~/.config/github-copilot", "~/.config/doctl",
	"~/.cargo/credentials", "~/.cargo/credentials.toml", "~/.gem/credentials", "~/.m2/settings.xml", "~/.gradle/gradle.properties",
	"~/.m2/settings-security.xml", "~/.cache/huggingface/stored_tokens",
	"~/.cache/huggingface/token", "~/.claude/.credentials.json", "~/.claude.json", "~/.codex/auth.json",
	"~/.local/share/keyrings", "~/.local/share/uv/credentials", "~/.mozilla", "~/.config/google-chrome", "~/.config/chromium",
	"~/library/keychains", "~/library/cookies", "~/library/application support/{google/chrome,firefox}",
	"~/.*_history", "~/.local/share/fish/fish_history",
	"/etc/shadow", "/etc/gshadow", "/etc/ssl/private", "/etc/ssh/*_key", "/run/secrets", "/proc/**/{environ,mem}",
}

// dotenvNames are credentials in any directory, but for harmless fixtures.
var dotenvNames = []string{".env", ".env.*", ".env-*", ".env_*", "*.env", ".dev.vars", ".dev.vars.*"}

// credentialNames are credentials in any directory.
var credentialNames = []string{
	".netrc", "_netrc", ".pgpass", ".my.cnf", ".pypirc", ".s3cfg",
	".git-credentials", ".vault-token", "oauth_creds.json", "*.kdbx", "*.tfstate", "*.tfstate.backup", "master.key",
}

// keyNames are credentials too, but not among a project's test data.
var keyNames = []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk", "*.p12", "*.pfx", "kubeconfig"}

// suspectNames are as often harmless as not, so their contents decide.
var suspectNames = []string{
	".npmrc", ".yarnrc.yml", ".envrc", "*.pem", "*.key", "*.tfvars", "credentials", "credentials.json", "credentials.toml",
	"secrets.json", "secrets.yml", "secrets.yaml", "secrets.toml", "service-account*.json", "service_account*.json",
	"client_secret*.json", ".mcp.json", "mcp.json", "mcp_config.json", "settings.local.json", "local.settings.json",
	"serviceaccount*.json", "*-adminsdk-*.json",
}

// settingsNames are read in passing by package managers, HTTP clients and linters.
var settingsNames = []string{".npmrc", ".envrc", ".netrc", ".pypirc", "*.json", "*.yml", "*.yaml", "*.toml"}

// keylessExtensions mark source, prose and what is built from them, none of which is searched for a key.
var keylessExtensions = []string{
	".go", ".py", ".pyi", ".js", ".mjs", ".cjs", ".jsx", ".tsx", ".mts", ".cts", ".vue", ".svelte", ".rs", ".rb", ".java",
	".kt", ".scala", ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".swift", ".m", ".php", ".pl", ".ex", ".exs", ".erl", ".hs",
	".lua", ".dart", ".zig", ".sh", ".html", ".css", ".scss", ".mdx", ".rst", ".adoc", ".txtar", ".snap", ".patch", ".diff",
	".map", ".lock", ".sum", ".svg", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico", ".woff", ".woff2", ".o", ".d", ".a",
	".class", ".pyc", ".rmeta", ".rlib",
}

// testWords mark a file that was made for tests.
var testWords = []string{"test", "testing", "ci", "fixture", "mock", "dummy", "fake"}

// templateWords mark a Template.
var templateWords = []string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"}

// sourceExtensions mark code about credentials, such as .env.d.ts.
var sourceExtensions = []string{".ts", ".md"}

// fixtureDirs hold nothing but test data.
var fixtureDirs = []string{"testdata", "fixtures", "__fixtures__"}

// testDirs hold keys that were made for tests too, and other people's packages.
var testDirs = []string{"test", "tests", "__tests__", "spec", "node_modules", "site-packages", "vendor"}

// systemPlaces decide what the machine, a login or the user's own tools run.
var systemPlaces = []string{
	"/etc", "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/boot", "/dev", "/proc", "/sys", "/var/spool", "/var/lib", "/var/log",
	"/system", "/library", "/private/etc",
	"~/.bashrc", "~/.bashrc.d", "~/.bash_profile", "~/.bash_login", "~/.bash_logout", "~/.bash_aliases", "~/.profile",
	"~/.zshrc", "~/.zshenv", "~/.zprofile", "~/.zlogin", "~/.zlogout", "~/.oh-my-zsh", "~/.cshrc", "~/.tcshrc", "~/.kshrc", "~/.config/fish",
	"~/.xprofile", "~/.xinitrc", "~/.pam_environment", "~/.config/environment.d", "~/.gitconfig", "~/.config/git",
	"~/.config/autostart", "~/.config/systemd", "~/.local/share/systemd", "~/library/launchagents",
}

// sensitiveNames are run or obeyed later by something that no jail holds: CI,
// an editor, git, or an agent. They count at any depth of a project.
var sensitiveNames = []string{
	".github/workflows", ".github/actions", ".gitlab-ci.yml", ".circleci", ".buildkite", ".travis.yml", ".drone.yml", ".woodpecker.yml",
	"jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml", "cloudbuild.yaml", ".forgejo/workflows", ".gitea/workflows",
	"agents.md", "gemini.md", "claude.md", ".cursorrules", ".windsurfrules", ".github/copilot-instructions.md", ".mcp.json",
	".gemini", ".claude", ".codex", ".cursor", ".agents", ".agent", "_agents", "_agent",
	".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.yml", ".envrc", ".vscode/tasks.json",
}

// systemToolchains are readable, as are those that the jail knows in a home.
var systemToolchains = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/snap", "/home/linuxbrew/.linuxbrew",
	"/opt/homebrew", "/opt/local", "/opt/hostedtoolcache", "/opt/conda", "/Library/Developer", "/Applications/Xcode.app", "/System/Library",
}

// devices hold nothing and keep nothing.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/tty"}
