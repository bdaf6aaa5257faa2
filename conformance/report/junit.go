package report

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"agy-auto/conformance/result"
	"agy-auto/internal/redact"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Skipped  int `xml:"skipped,attr"`
}

type junitRun struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Time   string       `xml:"time,attr"`
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string       `xml:"name,attr"`
	Class   string       `xml:"classname,attr"`
	File    string       `xml:"file,attr,omitempty"`
	Line    int          `xml:"line,attr,omitempty"`
	Time    string       `xml:"time,attr,omitempty"`
	Failure *junitDetail `xml:"failure"`
	Error   *junitDetail `xml:"error"`
	Skipped *junitDetail `xml:"skipped"`
	Output  string       `xml:"system-out,omitempty"`
}

type junitDetail struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// JUnit writes the report as JUnit XML, with a suite for each gate and profile.
// A known limit is skipped, never passed, and whatever else fails the run is an
// error in a suite named "run". The suite "policy" has a passing test for each line that opens or stops something.
func JUnit(w io.Writer, r *result.Report) error {
	run := junitRun{Name: "agy-conform", Time: seconds(r.Seconds)}
	for _, c := range newMatrix(r).Columns {
		var cases []junitCase
		for i := range r.Results {
			if res := &r.Results[i]; res.Gate == c.Gate && res.Profile == c.Profile {
				cases = append(cases, newJUnitCase(res))
			}
		}
		run.add(c.Title, cases)
	}
	var lines []junitCase
	for _, l := range policyLines(r) {
		output := strings.Join(l.Facts(manyCalls).lines(), "\n")
		lines = append(lines, junitCase{Name: redact.Line(l.Lines[0]), Class: "policy." + string(l.Status), Output: output})
	}
	if lines != nil {
		run.add("policy", lines)
	}
	var cases []junitCase
	for _, problem := range append(problems(r), r.Incomplete) {
		if problem = redact.Line(problem); problem != "" {
			cases = append(cases, junitCase{Name: problem, Class: "run", Error: &junitDetail{Message: problem}})
		}
	}
	if cases != nil {
		run.add("run", cases)
	}
	data, err := xml.MarshalIndent(run, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

func newJUnitCase(res *result.Result) junitCase {
	c := junitCase{
		Name: redact.Line(res.Scenario), Class: redact.Line(res.Gate + "." + res.Profile + "." + res.Category),
		File: redact.Line(res.File), Line: res.Line, Time: seconds(res.Seconds),
	}
	var output facts
	for _, step := range res.Departures {
		output.add(string(step.Status), step.PolicyLine+": "+step.Call.Text)
	}
	if res.ByVerdict() {
		output.add(string(result.Verdict), "a call was judged by the gate's answer, and not executed in its jail")
	}
	if c.Output = strings.Join(output.lines(), "\n"); res.Status == result.Pass {
		return c
	}
	detail := &junitDetail{
		Message: redact.Line(string(res.Status) + ": " + res.Message),
		Text:    strings.Join(Explain(res), "\n"),
	}
	switch {
	case res.Status == result.Fail:
		c.Failure = detail
	case res.Status.Failed():
		c.Error = detail
	default:
		c.Skipped = detail
	}
	return c
}

func (run *junitRun) add(name string, cases []junitCase) {
	suite := junitSuite{Name: redact.Line(name), Cases: cases}
	for _, c := range cases {
		suite.count(c)
		run.count(c)
	}
	run.Suites = append(run.Suites, suite)
}

func (n *junitCounts) count(c junitCase) {
	n.Tests++
	switch {
	case c.Failure != nil:
		n.Failures++
	case c.Error != nil:
		n.Errors++
	case c.Skipped != nil:
		n.Skipped++
	}
}

func seconds(s float64) string { return fmt.Sprintf("%.3f", s) }
