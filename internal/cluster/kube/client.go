// Package kube runs drivers and executors as pods.
package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/flint/flint/internal/base/conf"
)

const (
	requestsPerSecond, requestBurst = 50, 100
	requestTimeout                  = 30 * time.Second
)

// client speaks the core API in one namespace. The typed clients would link every other API too.
type client struct {
	*rest.RESTClient
	namespace, host string

	patience time.Duration // for one call, while the server is away or throttles it
	warn     func(string)
	contact  *contact
}

// connect uses the kubeconfig, or else the pod's service account.
func connect(s *conf.Settings, warn func(string)) (*client, error) {
	overrides := &clientcmd.ConfigOverrides{CurrentContext: conf.KubeContext.Get(s)}
	overrides.Context.Namespace = conf.KubeNamespace.Get(s)
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) && s.Master().Address != "" { // as behind kubectl proxy
		config, err = new(rest.Config), nil
	}
	if err != nil {
		return nil, fmt.Errorf("no credentials for Kubernetes: set $KUBECONFIG, or run in a pod with a service account: %w", err)
	}
	config.Host = cmp.Or(s.Master().Address, config.Host)
	namespace, _, _ := loader.Namespace() // with no kubeconfig there is none
	c, err := newClient(config, cmp.Or(conf.KubeNamespace.Get(s), namespace, meta.NamespaceDefault), conf.KubeAPITimeout.Get(s), warn)
	// A pod's network may be down at first, until the proxy of a service mesh has started.
	c.contact.expected.Store(os.Getenv("KUBERNETES_SERVICE_HOST") != "")
	return c, err
}

func newClient(config *rest.Config, namespace string, patience time.Duration, warn func(string)) (c *client, err error) {
	c = &client{namespace: namespace, host: config.Host, patience: patience, warn: warn, contact: new(contact)}
	scheme := runtime.NewScheme()
	config.APIPath, config.GroupVersion = "/api", &core.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.QPS, config.Burst = requestsPerSecond, requestBurst
	config.UserAgent, config.WarningHandler = "flint", rest.NoWarnings{}
	config.Wrap(c.contact.observe)
	c.RESTClient, err = rest.RESTClientFor(config)
	return c, errors.Join(err, core.AddToScheme(scheme))
}

// request makes a call that is sent once. The library's own retries would all have to fit into one time-out,
// which is shorter than the longest Retry-After.
func (c *client) request(verb, resource string) *rest.Request {
	return c.Verb(verb).Namespace(c.namespace).Resource(resource).Timeout(requestTimeout).MaxRetries(0)
}

// do sends a request until it is answered for good, and decodes the answer unless that is nil.
func (c *client) do(ctx context.Context, request *rest.Request, answer runtime.Object) error {
	if err := request.Error(); err != nil {
		return err
	}
	var result rest.Result
	err := c.retry(ctx, c.mayPass, func() error {
		result = request.Do(ctx)
		return result.Error()
	})
	if err != nil || answer == nil {
		return err
	}
	return result.Into(answer)
}

// create fills in the object as it was stored. All names have a random part, so an error that the object
// exists already means that an earlier try succeeded, and its answer was lost.
func (c *client) create(ctx context.Context, resource string, object runtime.Object) error {
	return c.do(ctx, c.request("POST", resource).Body(object), object)
}

func (c *client) pod(ctx context.Context, name string) (*core.Pod, error) {
	pod := new(core.Pod)
	return pod, c.do(ctx, c.request("GET", "pods").Name(name), pod)
}

func (c *client) pods(ctx context.Context, selector string) ([]core.Pod, error) {
	var list core.PodList
	err := c.do(ctx, c.request("GET", "pods").Param("labelSelector", selector), &list)
	return list.Items, err
}

// remove is content with an object that has gone already.
func (c *client) remove(ctx context.Context, resource, name string) error {
	return c.retry(ctx, c.mayPass, func() error { return c.removeOnce(ctx, resource, name) })
}

func (c *client) removeOnce(ctx context.Context, resource, name string) error {
	if err := c.request("DELETE", resource).Name(name).Do(ctx).Error(); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func (c *client) removePods(ctx context.Context, selector string) error {
	return c.do(ctx, c.request("DELETE", "pods").Param("labelSelector", selector), nil)
}

// explain adds the way out to Kubernetes' own reason.
func (c *client) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "):
		return fmt.Errorf("%w; check %s, and give the account the role in Flint's kubernetes/rbac.yaml", err, conf.KubeNamespace.Name())
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("%s does not accept the credentials: %w", c.host, err)
	}
	return err
}
