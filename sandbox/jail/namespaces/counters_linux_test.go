package namespaces

import "testing"

func FuzzParseCounters(f *testing.F) {
	const table = "Ip: Forwarding OutNoRoutes\nIp: 2 7\nTcp: AttemptFails\nTcp: 3\nUdp: In NoPorts\nUdp: 0 5\nUdpLite: NoPorts\nUdpLite: 9\n"
	if got := parseCounters(table); got != (counters{"7", "5", "3"}) {
		f.Fatal(got)
	}
	f.Add(table)
	f.Add("Ip: OutNoRoutes")
	f.Fuzz(func(_ *testing.T, table string) { parseCounters(table) })
}
