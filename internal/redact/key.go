package redact

import "strings"

const base64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

// HoldsPrivateKey reports whether a text holds a whole private key, and does not merely speak of one or quote its first line.
func HoldsPrivateKey(s string) bool {
	const shortestLine, longestHeaders = 56, 400
	for _, start := range [...]string{"PRIVATE KEY-----", "PRIVATE KEY BLOCK-----", "Private-Lines:", "AGE-SECRET-KEY-"} {
		for _, after := range strings.Split(s, start)[1:] {
			body, _, _ := strings.Cut(after[:min(len(after), longestHeaders)], "-----")
			for run := range strings.FieldsFuncSeq(body, func(r rune) bool { return !strings.ContainsRune(base64, r) }) {
				if len(run) >= shortestLine {
					return true
				}
			}
		}
	}
	return false
}
