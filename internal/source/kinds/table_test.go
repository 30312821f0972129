package kinds

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/api/v1alpha1"
)

func TestEveryKindOfTheAPIIsWiredAndDocumented(t *testing.T) {
	api := reflect.TypeFor[v1alpha1.Source]()
	for field := range api.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		var only v1alpha1.Source
		reflect.ValueOf(&only).Elem().FieldByName(field.Name).Set(reflect.New(field.Type.Elem()))
		if got := only.Type(); string(got) != name {
			t.Errorf("Source.Type() is %q for %s", got, name)
		}
		if table[only.Type()].build == nil {
			t.Errorf("the table cannot build %s", name)
		}
		if _, err := os.Stat("../../../docs/sources/" + strings.ToLower(name) + ".md"); err != nil {
			t.Error(err)
		}
	}
	if len(table) != api.NumField() {
		t.Errorf("the table has %d rows for %d kinds", len(table), api.NumField())
	}
}
