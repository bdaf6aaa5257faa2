package programs

import "strings"

// systemInformation prints facts about the machine.
var systemInformation = []entry{
	{
		names: "which whereis whoami id groups uname nproc uptime free df tty logname locale getconf sw_vers lscpu " +
			"lsblk vm_stat pgrep pidof clear sync users",
		lenient: true,
	},
	{
		names: "date", handle: date,
		options: []option{
			{inert, "-u --utc -R --rfc-email -j -I? --iso-8601? --rfc-3339= -d= --date= -v="},
			{lists, "-r= --reference="},
			{reads, "-f= --file="},
			{changesSystem, "-s= --set="},
		},
	},
	{
		names: "hostname", operands: []role{changesSystem},
		options: []option{{inert, "-s -f -d -i -I -a -A --short --fqdn"}, {changesSystem, "-F= --file= -b --boot"}},
	},
	{
		names: "ps", lenient: true, handle: ps,
		options: []option{{inert, "-o= -O= -p= -u= -U= -C= -G= -t= --format= --pid= --ppid= --sort= --user="}, {showsEnvironment, "-E"}},
	},
	{names: "lsof", lenient: true, options: []option{{runs, "-D="}}},
	{names: "netstat", lenient: true},
	{names: "ss", lenient: true, options: []option{{signals, "-K --kill"}, {writes, "-D= --diag="}, {reads, "-F= --filter="}}},
}

// date sets the clock when it is given a time in place of a format.
func date(c *call) Stream {
	for _, operand := range c.operands {
		if !operand.Unknown && !strings.HasPrefix(operand.Text, "+") && !c.has("-j") {
			c.does(changesSystem, operand.Text)
		}
	}
	return nil
}

// ps prints each process's environment when its BSD-style letters include e.
func ps(c *call) Stream {
	for _, letters := range c.operands {
		if strings.Contains(letters.Text, "e") && !strings.ContainsAny(letters.Text, ",=%") {
			c.does(showsEnvironment, letters.Text)
		}
	}
	// procps reads dashed letters as BSD's too if they include x.
	for _, arg := range c.words {
		letters, dashed := strings.CutPrefix(arg.Text, "-")
		if dashed && strings.Trim(letters, "aefuwx") == "" && strings.Contains(letters, "e") && strings.Contains(letters, "x") {
			c.does(showsEnvironment, arg.Text)
		}
	}
	for _, format := range c.values("-o -O --format") {
		if strings.Contains(format.Text, "env") {
			c.does(showsEnvironment, format.Text)
		}
	}
	return nil
}
