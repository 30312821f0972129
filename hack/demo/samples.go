package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ncruces/go-sqlite3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/api/v1alpha1"
)

// app names the samples' ConfigMap, Secret, Deployment and container.
const app = "app"

// fillVolumes makes the volumes that the samples need, and returns the flags that grant them.
func (d *demo) fillVolumes() ([]string, error) {
	samples := filepath.Join(d.cluster.Root, "config", "samples")
	files, databases := filepath.Join(d.dir, "files"), filepath.Join(d.dir, "databases")
	statements, err := os.ReadFile(filepath.Join(samples, "sqlite", "shop.sql"))
	if err := errors.Join(err, os.CopyFS(files, os.DirFS(filepath.Join(samples, "files", "data"))), os.Mkdir(databases, 0o700)); err != nil {
		return nil, err
	}
	database, err := sqlite3.Open(filepath.Join(databases, "shop.db"))
	if err != nil {
		return nil, err
	}
	flags := []string{"--volume=" + namespace + "/files=" + files, "--volume=" + namespace + "/databases=" + databases}
	return flags, errors.Join(database.Exec(string(statements)), database.Close())
}

func (d *demo) applySamples(ctx context.Context) error {
	for _, folder := range []string{"config/samples", "config/samples/files", "config/samples/sqlite"} {
		d.say("kubectl apply -n %s -k %s", namespace, folder)
		if err := d.cluster.Apply(ctx, namespace, folder); err != nil {
			return err
		}
	}
	if err := d.simulateApp(ctx); err != nil {
		return err
	}
	return d.awaitReady(ctx)
}

func (d *demo) awaitReady(ctx context.Context) error {
	var resources v1alpha1.McpResourceList
	err := d.await(ctx, func() error {
		if err := d.cluster.Client.List(ctx, &resources, client.InNamespace(namespace)); err != nil {
			return err
		}
		for _, resource := range resources.Items {
			if !meta.IsStatusConditionTrue(resource.Status.Conditions, v1alpha1.ConditionReady) {
				return fmt.Errorf("McpResource %s is not Ready: %v", resource.Name, meta.FindStatusCondition(resource.Status.Conditions, v1alpha1.ConditionReady))
			}
		}
		return nil
	})
	if err == nil {
		d.say("All %d McpResources are Ready.", len(resources.Items))
	}
	return err
}

// simulateApp does what a node would with the samples' Deployment. It logs until the demo stops.
func (d *demo) simulateApp(ctx context.Context) error {
	pods, err := d.cluster.Kubelet.RunDeployment(ctx, namespace, app)
	if err != nil {
		return err
	}
	secret, err := d.cluster.Clientset.CoreV1().Secrets(namespace).Get(ctx, app, metav1.GetOptions{})
	if err != nil {
		return err
	}
	password := string(secret.Data["password"])
	d.passwords = append(d.passwords, password)

	container, order := pods[0].Container(app), 0
	container.Log("INFO connecting to the database with " + password)
	d.repeat(ctx, 3*time.Second, func() {
		order++
		container.Log(fmt.Sprintf("INFO order %d accepted", order))
	})

	return d.cluster.Client.Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: namespace, GenerateName: pods[0].Name + "."},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: namespace, Name: pods[0].Name},
		Type:           corev1.EventTypeNormal, Reason: "Started", Message: "Started container app", LastTimestamp: metav1.Now(),
	})
}
