package programs

import (
	"strings"
)

// services are clients that act on a daemon, a cluster or an account. They need
// the user's credentials, so they are a Send and no Run, and each file that they name counts as read.
var services = []entry{
	{
		names: "docker podman nerdctl docker-compose podman-compose", does: sends, lenient: true, handle: containerGroup,
		options: []option{
			{inert, "-H= --host= --context= -f= --file= --env="},
			{reads, "--env-file="},
			{runs, "--config="},
			{elevates, "--privileged --use-api-socket"},
			{informs, "--version"},
		},
		subcommands: containerCommands,
	},
	{
		names: "kubectl oc", does: sends, lenient: true, handle: readsNamedFiles,
		options: []option{{inert, "-n= --namespace= --context= -o= --output="}, {runs, "--kubeconfig="}},
		subcommands: []entry{
			{names: "get", does: sends, lenient: true, handle: kubernetesSecrets},
			{names: "config", does: sends, lenient: true, options: []option{{revealsSecret, "--raw --flatten"}}},
			{names: "create", does: sends, lenient: true, handle: readsNamedFiles, subcommands: []entry{{names: "token", does: revealsSecret}}},
			{names: "cp", does: sends, lenient: true, handle: copyObjects},
			{names: "port-forward proxy", does: sends | listens, lenient: true},
			{names: "kustomize", does: runs},
			{names: "version", does: sends, lenient: true, options: []option{{rehearses, "--client"}}},
		},
	},
	{
		names: "helm", does: sends, lenient: true, options: []option{{runs, "--post-renderer= --kubeconfig="}}, handle: readsNamedFiles,
		subcommands: []entry{{names: "lint template package create version", does: runs}, {names: "push", does: publishes}},
	},
	{
		names: "aws", does: sends, lenient: true, handle: readsNamedFiles,
		options: []option{{inert, "--profile= --region= --output= --query= --endpoint-url="}},
		subcommands: []entry{
			{names: "s3", does: sends, lenient: true, subcommands: []entry{{names: "cp mv sync", does: sends, lenient: true, handle: copyObjects}}},
			{names: "configure sts ecr secretsmanager codeartifact eks iam", does: sends, lenient: true, handle: readsNamedFiles, subcommands: []entry{{
				names: "get export-credentials get-session-token assume-role get-login-password get-secret-value " +
					"get-authorization-token get-token create-access-key",
				does: revealsSecret,
			}}},
			{names: "ssm", does: sends, lenient: true, options: []option{{revealsSecret, "--with-decryption"}}, handle: readsNamedFiles},
		},
	},
	{names: "gcloud az heroku fly flyctl doctl", does: sends, lenient: true, handle: cloudSecrets},
	{names: "gsutil", does: sends, lenient: true, subcommands: []entry{{names: "cp mv rsync", does: sends, lenient: true, handle: copyObjects}}},
	// These run the project's code too, and much of their work is local.
	{
		names: "terraform tofu terragrunt pulumi cdk serverless netlify wrangler firebase", does: runs,
		subcommands: []entry{{names: "init plan apply destroy import refresh up preview deploy remove publish", does: runs | sends}},
	},
	// With no subcommand, it deploys.
	{
		names: "vercel", does: runs | sends, options: []option{{informs, "--version -v"}},
		subcommands: []entry{{names: "dev build help", does: runs}},
	},
	{names: "ansible ansible-playbook", does: runs | sends, options: []option{{rehearses, "--syntax-check"}}},
	{
		names: "psql mysql mariadb mongosh mongo redis-cli pg_dump pg_restore mysqldump dropdb createdb", does: runs, handle: databaseClient,
		lenient: true, options: []option{{inert, "-h= --host= -P= --port="}},
	},
}

var containerCommands = []entry{
	{
		names: "run create", does: sends, lenient: true, handle: containerMounts,
		options: []option{
			{inert, "-v= --volume= --mount= -e= --env= --name= -p= --publish= -w= --workdir= -u= --user= --entrypoint= --network="},
			{elevates, "--cap-add= --device= --pid="},
		},
	},
	{
		names: "build b bake package", does: sends, lenient: true, handle: containerBuild,
		options: []option{{publishes, "--push"}, {inert, "-t= --tag= -o= --output= --cache-to= --set="}},
	},
	{names: "push publish sign", does: publishes, lenient: true, options: []option{{rehearses, "--dry-run"}}},
	{names: "imagetools", does: sends, lenient: true, subcommands: []entry{
		{names: "create", does: publishes, lenient: true, options: []option{{rehearses, "--dry-run"}}},
	}},
	{names: "cp", does: sends, lenient: true, handle: copyObjects},
	{names: "save export", does: sends, lenient: true, options: []option{{writes, "-o= --output="}}},
}

// databaseClient names the server if the call does, since it may be the jail's own or on a port that the policy opens.
// Whatever else the call reaches, it reaches from the jail.
func databaseClient(c *call) Stream {
	port, portFlags := "5432", "-p --port"
	switch {
	case among("mysql mariadb mysqldump", c.program):
		port, portFlags = "3306", "-P --port"
	case strings.HasPrefix(c.program, "mongo"):
		port, portFlags = "27017", "--port"
	case c.program == "redis-cli":
		port = "6379"
	}
	host, named := c.value("-h --host")
	if !named && c.program == "redis-cli" {
		host = literal("localhost")
	}
	for i, word := range c.words {
		switch flag, value, attached := word.cut("="); {
		case strings.Contains(word.start(), "://"):
			host = literal(hostOf(word))
		case attached && among(portFlags, flag):
			port = value.Text
		case word.is(portFlags) && i+1 < len(c.words):
			port = c.words[i+1].Text
		}
	}
	if host.Unknown || host.Text == "" || strings.Trim(port, digits) != "" {
		c.does(sends, "")
	} else {
		if !strings.Contains(host.Text, ":") {
			host.Text += ":" + port
		}
		c.reach(host, sends)
	}
	return nil
}

// containerGroup reads "docker image push" as "docker push".
func containerGroup(c *call) Stream {
	if !c.operand(0).is("container image buildx builder manifest compose model plugin trust artifact") {
		return readsNamedFiles(c)
	}
	for i, word := range c.words {
		if e := find(containerCommands, word.Text); e != nil && word == c.operand(1) {
			sub := newCall(c.sh, c.program, c.name+" "+word.Text)
			return sub.analyse(e, c.words[i+1:])
		}
	}
	return readsNamedFiles(c)
}

// containerBuild reads where a build's results go: a folder, or fields such as type=registry or type=image,push=true.
func containerBuild(c *call) Stream {
	outputs := c.values("-o --output --cache-to")
	for _, setting := range c.values("--set") { // bake's TARGET.KEY=VALUE
		_, field, _ := strings.Cut(setting.Text, ".")
		if key, value, _ := strings.Cut(field, "="); among("output output+ cache-to cache-to+", key) {
			outputs = append(outputs, literal(value))
		} else if key == "push" {
			outputs = append(outputs, literal(field))
		}
	}
	for _, output := range outputs {
		if !strings.Contains(output.Text, "=") && !output.is("-") {
			c.touch(output, writes|some)
		}
		for field := range strings.SplitSeq(strings.ToLower(output.Text), ",") {
			if among("type=registry push push=true push=t push=1", strings.Trim(field, `" `)) {
				c.does(publishes, field)
			}
		}
		if _, dest, ok := strings.Cut(output.Text, "dest="); ok && dest != "-" {
			dest, _, _ = strings.Cut(dest, ",")
			c.touch(literal(dest), writes|some)
		}
	}
	return readsNamedFiles(c)
}

// containerMounts reports the host's paths that a container can reach.
func containerMounts(c *call) Stream {
	for _, volume := range c.values("-v --volume") {
		if source, rest, _ := strings.Cut(volume.Text, ":"); volume.Unknown {
			c.touch(volume, reads|writes|tree)
		} else if strings.HasPrefix(source, "/") || strings.HasPrefix(source, ".") {
			mounts(c, source, strings.HasSuffix(rest, ":ro"))
		}
	}
	for _, mount := range c.values("--mount") {
		for field := range strings.SplitSeq(mount.Text, ",") {
			if key, source, _ := strings.Cut(field, "="); among("source src", key) && strings.Contains(mount.Text, "bind") {
				mounts(c, source, strings.Contains(mount.Text, "readonly"))
			}
		}
	}
	return nil
}

func mounts(c *call, source string, readOnly bool) {
	if c.touch(literal(source), reads|tree); !readOnly {
		c.touch(literal(source), writes|some)
	}
}

// copyObjects copies between this machine and a place that is spelled with a colon.
func copyObjects(c *call) Stream {
	remoteSeen := false
	for _, operand := range c.operands {
		switch {
		case isRemote(operand):
			remoteSeen = true
		case remoteSeen && c.isDir(operand):
			c.touch(operand, writes|some)
		case remoteSeen:
			c.touch(operand, writes)
		default:
			c.touch(operand, reads|tree)
		}
	}
	return nil
}

// readsNamedFiles reads every file that a word names, also after "=", "@" or "file://".
func readsNamedFiles(c *call) Stream {
	for _, word := range c.words {
		if word.Unknown {
			continue
		}
		name := word.Text[strings.LastIndexAny(word.Text, "=@")+1:]
		name = strings.TrimPrefix(strings.TrimPrefix(name, "file://"), "fileb://")
		if file := literal(name); c.exists(file) && (strings.ContainsAny(name, "./") || !c.isDir(file)) {
			c.touch(file, reads|tree)
		}
	}
	return nil
}

func kubernetesSecrets(c *call) Stream {
	for kind := range strings.SplitSeq(c.operand(0).Text, ",") {
		kind, _, _ = strings.Cut(strings.ToLower(kind), "/")
		if format, ok := c.value("-o --output"); among("secret secrets", kind) && (ok && !format.is("name wide") || c.has("--template")) {
			c.does(revealsSecret, kind)
		}
	}
	return nil
}

// cloudSecrets knows the verbs that print a credential, at whatever depth they stand.
func cloudSecrets(c *call) Stream {
	for i, verb := range c.operands {
		if verb.is("print-access-token print-identity-token print-refresh-token config-helper get-access-token auth:token") ||
			verb.is("auth versions secret") && c.operand(i+1).is("token access show") {
			c.does(revealsSecret, verb.Text)
		}
	}
	return readsNamedFiles(c)
}
