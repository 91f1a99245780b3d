package render

import (
	"bytes"
	"regexp"
	"slices"
)

// Helm's tpl copies the chart's templates and functions at each call, though most texts hold no template.
// Go code cannot call it, so the shortcut for those is a template.
const tplShortcut = `{{define "reeve.tpl"}}{{if ne (len .) 2}}{{fail "tpl takes a text and a context"}}` +
	`{{else if and (kindIs "string" (first .)) (not (contains "{{" (first .)))}}{{replace "<no value>" "" (first .)}}` +
	`{{else}}{{tpl (first .) (last .)}}{{end}}{{end}}`

const literal = `"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`"

var (
	action = regexp.MustCompile(`(?s)\{\{(?:-\s)?/\*.*?\*/|\{\{(?:` + literal + `|.)*?\}\}`)
	token  = regexp.MustCompile(`(?s)/\*.*|` + literal + `|[\pL\pN_.$]+|[(|)]|(?:\s-)?\}\}`)
)

// shortenTpl turns each "tpl TEXT CONTEXT" into "list TEXT CONTEXT | include SHORTCUT".
func shortenTpl(source []byte) []byte {
	if !bytes.Contains(source, []byte("tpl")) {
		return source
	}
	shortened := action.ReplaceAllFunc(source, shortenTplIn)
	if len(shortened) == len(source) {
		return source
	}
	return append(shortened, tplShortcut...)
}

func shortenTplIn(action []byte) []byte {
	// calling says of each open pipeline whether its present command is a call of tpl.
	calling := []bool{false}
	return token.ReplaceAllFunc(action, func(found []byte) []byte {
		innermost, end := len(calling)-1, found[len(found)-1]
		switch {
		case string(found) == "tpl":
			calling[innermost] = true
			return []byte("list")
		case end == '(':
			calling = append(calling, false)
		case end == '|' || end == ')' || end == '}':
			called := calling[innermost]
			if calling[innermost] = false; end == ')' && innermost > 0 {
				calling = calling[:innermost]
			}
			if called {
				return slices.Concat([]byte(` | include "reeve.tpl"`), found)
			}
		}
		return found
	})
}
