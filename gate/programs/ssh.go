package programs

import (
	"strings"

	"agy-auto/gate/effect"
)

func ssh(c *call) Stream {
	if len(c.operands) == 0 {
		return nil
	}
	// Flags may also follow the host.
	remote := c.read(c.operands[1:], []option{{inert, "-o= -p= -i= -l= -F="}}, true)
	sshOptions(c)
	c.reach(c.operands[0], sends)
	if host := hostOf(c.operands[0]); among("localhost 127.0.0.1", host) && len(remote) > 0 {
		c.script(asCode(remote))
	}
	return nil
}

// sshOptions reports the settings that run a command on this machine.
func sshOptions(c *call) {
	for _, setting := range c.values("-o") {
		s := scanner{text: setting.start()}
		name := strings.ToLower(s.span(nameBytes))
		s.span("= \t")
		switch value := setting.after(s.pos); {
		case among(plainSSHSettings, name), value.is("no none /dev/null") && among(switchedOffSSHSettings, name):
		case strings.HasSuffix(name, "command"):
			c.use(value, shellCode, name)
		default:
			c.run(setting.Text)
		}
	}
}

const (
	// plainSSHSettings start no program on this machine, write no file and name no other host.
	plainSSHSettings = "batchmode connecttimeout connectionattempts stricthostkeychecking serveraliveinterval serveralivecountmax " +
		"tcpkeepalive loglevel identitiesonly identityfile certificatefile port user remotecommand requesttty compression addressfamily " +
		"preferredauthentications passwordauthentication pubkeyauthentication kbdinteractiveauthentication numberofpasswordprompts " +
		"ciphers macs kexalgorithms hostkeyalgorithms pubkeyacceptedalgorithms pubkeyacceptedkeytypes checkhostip " +
		"clearallforwardings exitonforwardfailure forwardagent forwardx11"
	// switchedOffSSHSettings are plain when they name nothing.
	switchedOffSSHSettings = "userknownhostsfile globalknownhostsfile permitlocalcommand controlmaster controlpath proxycommand identityagent"
)

// remoteShell reads rsync's -e, which is usually ssh with a port or a key.
func remoteShell(c *call, shell Word) {
	words := literals(strings.Fields(shell.Text)...)
	if shell.Unknown || len(words) == 0 || !words[0].is("ssh") || strings.ContainsAny(shell.Text, `'"\`) {
		c.use(shell, shellCode, "--rsh")
		return
	}
	transport := newCall(c.sh, c.program, c.name+" --rsh")
	rest := transport.read(words[1:], []option{{inert, "-4 -6 -C -q -T -x -c= -i= -l= -o= -p="}}, true)
	if sshOptions(transport); len(rest) > 0 || transport.unlisted != "" {
		c.use(shell, shellCode, "--rsh")
	}
}

// sftp transfers what its commands name, in a jail. They may also start programs there.
func sftp(c *call) Stream {
	sshOptions(c)
	if len(c.operands) > 0 {
		c.reach(c.operands[0], sends)
	}
	c.sh.Emit(effect.Effect{Kind: effect.Run, Unlisted: true, Detail: c.name + " takes commands"})
	return nil
}

// isRemote reports whether scp or rsync takes a word for a path on another machine.
func isRemote(word Word) bool {
	before, _, found := word.cut(":")
	return found && before != "" && !strings.Contains(before, "/")
}

func copyRemote(c *call) Stream {
	sshOptions(c)
	if shell, ok := c.value("-e --rsh"); ok {
		remoteShell(c, shell)
	}
	if len(c.operands) == 0 {
		return nil
	}
	last := max(len(c.operands)-1, 1)
	sources, target := c.operands[:last], c.operand(last)
	rehearsal := c.has("-n --dry-run") && c.unlisted == ""
	for _, source := range sources {
		switch {
		case isRemote(source):
			c.reach(source, sends)
		case c.has("--remove-source-files") && !rehearsal:
			c.touch(source, reads|deletes|c.extent())
		default:
			c.touch(source, reads|c.extent())
		}
	}
	switch {
	case isRemote(target):
		c.reach(target, sends)
	case !rehearsal && len(c.operands) > 1:
		for _, source := range sources {
			synchronises(c, source, target)
		}
	}
	return nil
}

// synchronises reports what copying source does to a local target.
func synchronises(c *call, source, target Word) {
	isDir := c.isDir(source)
	if contentsOnly := strings.HasSuffix(source.Text, "/"); !contentsOnly && (c.isDir(target) || isDir && c.program == "rsync") {
		name := source
		name.Text = name.Text[strings.LastIndex(name.Text, ":")+1:]
		target = pathInside(c, target, name)
	}
	if c.has("--delete --delete-before --delete-during --delete-delay --delete-after --delete-excluded --del") {
		c.touch(target, deletes|tree)
	}
	if isRemote(source) {
		c.touch(target, writes|some)
		return
	}
	if resolved, ok := c.resolve(source); ok && !c.has("-a --archive -l") {
		source = literal(resolved)
	}
	arrives(c, transfer{source, target}, tree)
}

func netcat(c *call) Stream {
	if c.hasRole(listens) {
		c.does(sends, "")
		return nil
	}
	address := c.operand(0)
	if port := c.operand(1); !port.Unknown && port.Text != "" {
		address.Text += ":" + port.Text
	}
	c.reach(address, sends)
	return nil
}
