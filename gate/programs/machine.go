package programs

import (
	"slices"
	"strings"
)

// machineTools take other rights, change the system, end processes or print secrets.
var machineTools = []entry{
	{
		names: "sudo doas pkexec run0 sudoedit", does: elevates, lenient: true, operands: []role{command},
		options: []option{{inert, "-u= -g= -p= -C= -h= -U= --user= --group="}, {directory, "-D= --chdir="}},
	},
	{names: "su runuser sg", does: elevates, lenient: true, options: []option{{shellCode, "-c= --command= --session-command="}}},
	{names: "newgrp gosu chroot nsenter setpriv", does: elevates, lenient: true},
	{names: "unshare", does: runs, operands: []role{command}},
	{names: "pkill killall killall5 skill xkill renice", does: signals, lenient: true},
	{names: "fuser", lenient: true, options: []option{{signals, "-k --kill"}}},
	{
		names: "shutdown reboot halt poweroff telinit mkfs fsck mke2fs mkswap wipefs blkdiscard fdisk sfdisk gdisk parted " +
			"cryptsetup losetup swapon swapoff umount useradd userdel usermod adduser deluser groupadd groupdel groupmod passwd " +
			"chpasswd chsh visudo modprobe insmod rmmod iptables ip6tables nft ufw firewall-cmd pfctl setcap setenforce " +
			"update-alternatives update-rc.d systemd-run at csrutil spctl nvram networksetup dscl softwareupdate",
		does: changesSystem, lenient: true,
	},
	{names: "mount", lenient: true, operands: []role{changesSystem}, options: []option{{inert, "-t="}, {changesSystem, "-a --all"}}},
	{
		names: "systemctl loginctl hostnamectl timedatectl", does: changesSystem, lenient: true,
		subcommands: []entry{{names: "status show cat is-active is-enabled is-failed list-units list-unit-files list-timers list-sockets", does: runs}},
	},
	{names: "service", does: runs, handle: serviceAction},
	{names: "launchctl", does: changesSystem, lenient: true, subcommands: []entry{{names: "list print version", does: runs}}},
	{names: "diskutil", does: changesSystem, lenient: true, subcommands: []entry{{names: "list info", does: runs}}},
	{names: "defaults", does: runs, subcommands: []entry{{names: "write delete import rename", does: changesSystem}}},
	{names: "crontab", does: changesSystem, lenient: true, options: []option{{informs, "-l"}}},
	{names: "sysctl", does: runs, options: []option{{changesSystem, "-w --write -p --load --system"}}, handle: kernelSetting},
	{names: "ip", does: runs, handle: networkChange},
	// These start programs outside the jail, in a server or on the desktop.
	{names: "tmux screen", does: runs, handle: terminalSession},

	{names: "security", does: runs, subcommands: []entry{
		{names: "find-generic-password find-internet-password dump-keychain export", does: revealsSecret},
		{names: "add-trusted-cert delete-keychain delete-generic-password delete-internet-password unlock-keychain", does: changesSystem},
	}},
	{names: "secret-tool keyring", does: runs, subcommands: []entry{{names: "lookup search get", does: revealsSecret}}},
	{
		names: "pass gopass kwallet-query docker-credential-osxkeychain docker-credential-desktop docker-credential-pass " +
			"docker-credential-secretservice git-credential-osxkeychain git-credential-manager",
		does: revealsSecret, lenient: true,
	},
	{names: "op bw lpass vault doppler", does: sends, lenient: true, subcommands: []entry{
		{names: "read get show item document export inject run list kv print token secrets", does: revealsSecret},
	}},
	{names: "gpg gpg2", does: runs, options: []option{
		{revealsSecret, "--export-secret-keys --export-secret-subkeys"},
		{inert, "--export"},
		{writes, "-o= --output="},
	}, handle: readsNamedFiles},
	{names: "ssh-keygen", does: runs, options: []option{{reads, "-f="}}},
}

// agentTools are the gate's own programs and agy's.
var agentTools = []entry{
	{
		names: "agy-auto", does: controlsAgent, lenient: true, options: []option{{informs, "--help -h --version"}},
		subcommands: []entry{
			{names: "log version help", lenient: true, handle: gateCommand},
			// The verdict on a search tells whether it matches a credential, which the jail empties.
			{
				names: "check", handle: gateCommandOnProject,
				options: []option{{runs, "--tool= --args="}, {inert, "--project= --agy-version= --json --help -h"}},
			},
			{
				names: "review", handle: gateCommandOnProject,
				options: []option{{controlsAgent, "--show-secrets?"}, {inert, "--project= --conversation= --diff --json --list --help -h"}},
			},
			{names: "undo", does: controlsAgent, lenient: true},
			// It runs git in whatever repository it finds.
			{names: "rails-guard", does: runs},
			{names: "doctor", handle: gateCommand, options: []option{{inert, "--json"}}},
			{
				names: "policy", does: controlsAgent, lenient: true, options: []option{{inert, "--project="}, {reads, "--managed="}},
				subcommands: []entry{{names: "show check", lenient: true, operands: []role{reads}, handle: gateCommandOnProject}},
			},
		},
	},
	{names: "agy-conform", does: runs},
	{names: "agy agentapi antigravity", does: controlsAgent, lenient: true, options: []option{{informs, "--help -h --version"}}},
}

// gateCommand confines a command of the gate's that the line points at another home or policy, which it could quote.
func gateCommand(c *call) Stream {
	for _, name := range []string{"HOME", "AGY_AUTO_MANAGED", "AGY_AUTO_POLICY", "AGY_AUTO_PROJECT"} {
		if c.sh.Assigned(name) {
			c.run("with another $" + name)
		}
	}
	return nil
}

// gateCommandOnProject also confines one that takes another directory for the project, and so for readable.
func gateCommandOnProject(c *call) Stream {
	here, _ := c.resolve(literal("."))
	elsewhere := func(project Word) bool {
		dir, ok := c.resolve(project)
		return !ok || dir != here
	}
	if !c.sh.AtRoot() || slices.ContainsFunc(c.values("--project"), elsewhere) {
		c.run("for another project")
	}
	return gateCommand(c)
}

func serviceAction(c *call) Stream {
	if len(c.operands) > 1 && !c.operands[1].is("status") {
		c.does(changesSystem, c.operands[1].Text)
	}
	return nil
}

func kernelSetting(c *call) Stream {
	for _, operand := range c.operands {
		if _, _, assigns := operand.cut("="); assigns {
			c.does(changesSystem, operand.Text)
		}
	}
	return nil
}

func networkChange(c *call) Stream {
	if verb := c.operand(1); verb.is("add del delete set flush change replace") {
		c.does(changesSystem, verb.Text)
	}
	return nil
}

// terminalSession reads the commands that are typed into, or started in, a terminal multiplexer.
func terminalSession(c *call) Stream {
	for _, operand := range c.operands {
		if strings.Contains(operand.Text, " ") && !operand.Unknown && !strings.Contains(operand.Text, "#{") {
			c.script(operand)
		}
	}
	return nil
}
