package api

import (
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// object is a part of the OpenAPI document.
type object = map[string]any

var pathParameter = lazy.Regexp(`\{(\w+)\}`)

func (s *server) openAPI(w http.ResponseWriter, _ *http.Request) error {
	paths, types := map[string]object{}, schemas{}
	for _, route := range s.table() {
		method, path, _ := strings.Cut(strings.ReplaceAll(route.pattern, "...}", "}"), " ")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(method)] = types.operation(route, path)
	}
	return reply(w, object{
		"openapi": "3.0.3", "info": object{"title": "natron", "version": "1"}, "paths": paths,
		"security":   []object{{"token": []string{}}},
		"components": object{"schemas": types, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	})
}

// schemas gathers the named types that the routes use.
type schemas map[string]object

func (all schemas) operation(r route, path string) object {
	parameters := []object{}
	for _, match := range pathParameter().FindAllStringSubmatch(path, -1) {
		parameters = append(parameters, object{"name": match[1], "in": "path", "required": true, "schema": object{"type": "string"}})
	}
	for name := range strings.FieldsSeq(r.query) {
		parameters = append(parameters, object{"name": name, "in": "query", "schema": querySchema(name)})
	}
	op := object{
		"summary": r.summary, "description": "Needs " + r.needs.String() + ".", "parameters": parameters,
		"responses": object{
			"200":     object{"description": "Success", "content": all.content(r.out)},
			"default": object{"description": "A refusal or a failure", "content": all.content(Problem{})},
		},
	}
	if r.in != nil {
		op["requestBody"] = object{"content": all.content(r.in)}
	}
	if r.needs.public {
		op["security"] = []object{}
	}
	return op
}

func querySchema(name string) object {
	switch name {
	case "limit":
		return object{"type": "integer", "minimum": 1, "maximum": MaxPageSize, "default": defaultPageSize}
	case "offset", "minutes":
		return object{"type": "integer", "minimum": 0}
	case "since", "until":
		return object{"type": "string", "format": "date-time"}
	}
	return object{"type": "string"}
}

func (all schemas) content(body any) object {
	if kind, ok := body.(media); ok {
		return object{string(kind): object{"schema": object{"type": "string"}}}
	}
	return object{"application/json": object{"schema": all.of(reflect.TypeOf(body))}}
}

// of describes a type as encoding/json spells it.
func (all schemas) of(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case reflect.TypeFor[value.String]():
		return object{"type": "string"}
	case reflect.TypeFor[value.Map]():
		return object{"type": "object", "additionalProperties": true}
	case reflect.TypeFor[value.List]():
		return object{"type": "array", "items": object{}}
	case reflect.TypeFor[Any]():
		return object{}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return all.of(t.Elem())
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int, reflect.Int64, reflect.Uint64:
		return object{"type": "integer"}
	case reflect.Slice:
		return object{"type": "array", "nullable": true, "items": all.of(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": all.of(t.Elem())}
	case reflect.Struct:
		all.define(t)
		return object{"$ref": "#/components/schemas/" + t.Name()}
	}
	return object{}
}

func (all schemas) define(t reflect.Type) {
	if all[t.Name()] != nil {
		return
	}
	properties := object{}
	all[t.Name()] = object{"type": "object", "properties": properties} // first, as a type may hold itself
	for _, field := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			properties[name] = all.of(field.Type)
		}
	}
}
