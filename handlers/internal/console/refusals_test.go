package console

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/waggle/waggle/internal/gateway"
)

// gatewayDeclarations returns the gateway's functions, methods and variables by their names. A method's starts with a dot.
func gatewayDeclarations(t *testing.T) map[string][]ast.Node {
	declared := map[string][]ast.Node{}
	for name, source := range sourcesOf(t, "../../../internal/gateway/*.go") {
		file, err := parser.ParseFile(gotoken.NewFileSet(), name, source, 0)
		check(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncDecl:
				name := node.Name.Name
				if node.Recv != nil {
					name = "." + name
				}
				declared[name] = append(declared[name], node)
				return false
			case *ast.ValueSpec:
				declared[node.Names[0].Name] = append(declared[node.Names[0].Name], node)
			}
			return true
		})
	}
	return declared
}

// refusalFormats returns the formats of the refusals in all that the console calls in the gateway, directly or not.
func refusalFormats(t *testing.T) map[string]bool {
	declared := gatewayDeclarations(t)
	formats := map[string]bool{}
	var follow func(name string)
	follow = func(name string) {
		nodes := declared[name]
		delete(declared, name)
		for _, node := range nodes {
			ast.Inspect(node, func(node ast.Node) bool {
				switch node := node.(type) {
				case *ast.SelectorExpr:
					if types.ExprString(node.X) == "g" {
						follow("." + node.Sel.Name)
					}
					_, isCall := node.X.(*ast.CallExpr)
					return isCall
				case *ast.Ident:
					follow(node.Name)
				case *ast.CallExpr:
					if method, ok := node.Fun.(*ast.SelectorExpr); ok && isOfGateway(method.X) {
						follow("." + method.Sel.Name)
					}
					if format := formatOf(node); format != "" {
						formats[gateway.Refuse(gateway.Invalid, format, nil...).Text.Format] = true
					}
				}
				return true
			})
		}
	}
	for _, source := range sourcesOf(t, "*.go") {
		for _, call := range regexp.MustCompile(`gateway\.([A-Z]\w+)`).FindAllStringSubmatch(source, -1) {
			follow(call[1])
			follow("." + call[1])
		}
	}
	return formats
}

// isOfGateway tells the gateway's own values from packages and the store, which have functions of the same names.
func isOfGateway(x ast.Expr) bool {
	name, isName := x.(*ast.Ident)
	return isName && !slices.Contains([]string{"api", "models", "wire", "auth"}, name.Name)
}

// formatOf returns the format with which a call makes a refusal, if it does.
func formatOf(call *ast.CallExpr) string {
	switch types.ExprString(call.Fun) {
	case "invalid":
		return literal(call.Args[0])
	case "Refuse":
		return literal(call.Args[1])
	case "notFound":
		return "there is no " + literal(call.Args[1]) + " %.80q"
	default:
		return ""
	}
}

// literal returns the value of a string literal or of a sum of them, and nothing for any other expression.
func literal(x ast.Expr) string {
	switch x := x.(type) {
	case *ast.BasicLit:
		text, _ := strconv.Unquote(x.Value)
		return text
	case *ast.BinaryExpr:
		if left, right := literal(x.X), literal(x.Y); left != "" && right != "" {
			return left + right
		}
	}
	return ""
}

// argumentsFor returns a value of the right type for each verb of a format.
func argumentsFor(format string) []any {
	var args []any
	for _, verb := range regexp.MustCompile(`%[.\d]*([a-z])`).FindAllStringSubmatch(format, -1) {
		if verb[1] == "d" {
			args = append(args, 7)
		} else {
			args = append(args, "x")
		}
	}
	return args
}

func TestEveryRefusalIsInBothLanguagesAndInTheConsolesWords(t *testing.T) {
	t.Parallel()
	v, err := newViews(Path)
	check(t, err)
	formats := refusalFormats(t)
	if !formats["it is before Since"] || !formats["there is no webhook %.80q"] {
		t.Fatalf("the gateway's refusals were not found, only %v", formats)
	}
	wordsOfTheAPI := regexp.MustCompile(`\b([A-Z][a-z]+[A-Z][a-z]\w*|Since|Until|Filters|Id|(GET|PUT|PATCH|POST|DELETE) \S*/)|%!`)
	for format := range formats {
		for _, language := range []string{"en", "de"} {
			text := v.reader(language, "").refusalText(gateway.Text{Format: format, Args: argumentsFor(format)})
			if text == "" || wordsOfTheAPI.MatchString(strings.ReplaceAll(text, "OrderNumber", "")) {
				t.Errorf("texts/refusals.json needs %q for %q, which reads %q", language, format, text)
			}
		}
	}
	for format := range v.refusals {
		if !formats[format] {
			t.Errorf("nothing uses %q in texts/refusals.json", format)
		}
	}
}

func TestEveryFormThatPostsSaysForWhomItWasShown(t *testing.T) {
	t.Parallel()
	// Signing in and out, and leaving an account, mean the same for everyone. A kept form brings its own field.
	exempt := regexp.MustCompile(`/sign-out"|/leave"|name="Kept"`)
	for name, source := range sourcesOf(t, "templates/*/*.html") {
		for _, form := range regexp.MustCompile(`(?s)<form[^>]*method="post".*?</form>`).FindAllString(source, -1) {
			if !strings.Contains(form, `{{template "shown" $}}`) && !exempt.MatchString(form) {
				t.Errorf("%s has a form without the template \"shown\": %.100s", name, form)
			}
		}
	}
}
