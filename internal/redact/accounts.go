package redact

// AccountVariables hold a person's own login to a code host, a cloud or a model, and not a secret of one project.
// No hint proposes to open one to the jail, and the suite fails a policy that does.
var AccountVariables = []string{
	"GITHUB_TOKEN", "GH_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "SSH_AUTH_SOCK", "VAULT_TOKEN",
	"AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AZURE_CLIENT_SECRET", "CLOUDSDK_AUTH_ACCESS_TOKEN",
	"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY",
}
