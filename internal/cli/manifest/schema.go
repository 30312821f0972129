package manifest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/config/crd"
)

// schema takes an object through the API server's own steps, in their order. The function that joins
// them there, in the package customresource, would bring etcd's client and gRPC into the program.
type schema struct {
	structure *structuralschema.Structural
	openAPI   validation.SchemaValidator
	rules     *cel.Validator
}

var loadSchema = sync.OnceValues(func() (*schema, error) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal([]byte(crd.McpResource), &definition); err != nil {
		return nil, err
	}
	var properties apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(definition.Spec.Versions[0].Schema.OpenAPIV3Schema, &properties, nil)
	if err != nil {
		return nil, err
	}
	s := &schema{}
	if s.structure, err = structuralschema.NewStructural(&properties); err != nil {
		return nil, err
	}
	s.rules = cel.NewValidator(s.structure, true, celconfig.PerCallLimit)
	s.openAPI, _, err = validation.NewSchemaValidator(&properties)
	return s, err
})

// fault is what is wrong with one field. The message names it too.
type fault struct{ field, message string }

// After a fault of these types, the API server runs no CEL rule: the object may not be what they expect.
var blocking = []field.ErrorType{field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid}

// admit returns the McpResource that the API server would store, or why it would not. It changes object.
func (s *schema) admit(ctx context.Context, object *unstructured.Unstructured) (*v1alpha1.McpResource, []fault) {
	if version := v1alpha1.GroupVersion.String(); object.GetAPIVersion() != version {
		return nil, []fault{{"apiVersion", "apiVersion: must be " + version}}
	} else if object.GetKind() != kind {
		return nil, []fault{{"kind", "kind: must be " + kind}}
	}
	metadata, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, []fault{{"metadata", "metadata: " + err.Error()}}
	}
	unknown = append(unknown, pruning.PruneWithOptions(object.Object, s.structure, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, s.structure)
	defaulting.Default(object.Object, s.structure)
	delete(object.Object, "status")

	var faults []fault
	for _, path := range unknown {
		faults = append(faults, fault{path, fmt.Sprintf("unknown field %q", path)})
	}
	for _, err := range s.validate(ctx, object, cmp.Or(metadata, &metav1.ObjectMeta{})) {
		// The line shows the value. Here it could carry a password from a URL into the log of a CI job.
		err.BadValue = field.OmitValueType{}
		if err.Field == "<nil>" { // It is about the whole object.
			faults = append(faults, fault{"", err.ErrorBody()})
		} else {
			faults = append(faults, fault{err.Field, err.Error()})
		}
	}
	if faults != nil {
		return nil, faults
	}
	resource := &v1alpha1.McpResource{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, resource); err != nil {
		return nil, []fault{{"spec", "spec: " + err.Error()}}
	}
	return resource, nil
}

func (s *schema) validate(ctx context.Context, object *unstructured.Unstructured, metadata *metav1.ObjectMeta) field.ErrorList {
	errs := slices.Concat(
		apivalidation.ValidateObjectMeta(metadata, metadata.Namespace != "", apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")),
		validation.ValidateCustomResource(nil, object.Object, s.openAPI),
		listtype.ValidateListSetsAndMaps(nil, s.structure, object.Object),
	)
	if slices.ContainsFunc(errs, func(err *field.Error) bool { return slices.Contains(blocking, err.Type) }) {
		return errs
	}
	broken, _ := s.rules.Validate(ctx, nil, s.structure, object.Object, nil, celconfig.RuntimeCELCostBudget)
	return append(errs, broken...)
}
