package report

import (
	"crypto/sha256"
	_ "embed" // the frame and its style
	"encoding/base64"
	"html/template"
	"io"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageCSS string
)

// Page is an HTML document in the reports' style that loads nothing else.
type Page struct {
	Title string
	// Body is a template. Besides Funcs it has `visible`, for users' text, and the template "facts", for a list of Label and Text.
	Body  string
	Funcs template.FuncMap
	// Script is the only one that the page's content security policy lets run. It may be empty.
	Script string
}

// Write renders the page, with data for its body.
func (p Page) Write(w io.Writer, data any) error {
	page, err := template.New("page").Funcs(template.FuncMap{"visible": visible}).Funcs(p.Funcs).Parse(pageHTML)
	if err == nil {
		_, err = page.New("body").Parse(p.Body)
	}
	if err != nil {
		return err
	}
	digest := sha256.Sum256([]byte(p.Script))
	return page.Execute(w, map[string]any{
		"Title": p.Title, "Data": data, "Style": template.CSS(pageCSS),
		"Script": template.JS(p.Script), "ScriptHash": base64.StdEncoding.EncodeToString(digest[:]),
	})
}
