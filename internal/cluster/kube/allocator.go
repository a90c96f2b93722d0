package kube

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/flint/flint/internal/base/conf"
	"github.com/flint/flint/internal/base/mailbox"
	"github.com/flint/flint/internal/model/event"
	"github.com/flint/flint/internal/scheduler/sched"
)

const turnEvery = 100 * time.Millisecond

// allocator carries out plan, on one goroutine. It never waits to try a call again, since news of pods would wait too.
type allocator struct {
	*cluster
	situation
	clock      func() time.Time
	news       *mailbox.Box[func()] // from the informer
	watchErr   error
	createErr  error
	falseStart string // why a pod ended before it joined, while there is no executor
	everJoined bool
	endurance

	nextBatch          time.Time
	creating, deleting backOff // a lost pod counts as a failure to create
}

func newAllocator(c *cluster) *allocator {
	s := c.config.Settings
	return &allocator{
		cluster: c, clock: time.Now, news: mailbox.New[func()](), endurance: endurance{limit: conf.KubePendingTimeout.Get(s)},
		situation: situation{batch: conf.KubeBatchSize.Get(s), claims: map[int]claim{}, pods: map[int]health{}, deleted: map[int]bool{}},
	}
}

func (a *allocator) run(ctx context.Context) {
	go a.watch(ctx)
	for ticks := time.Tick(turnEvery); ; {
		a.turn(ctx)
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		case <-a.news.Wake():
		case <-a.Changed():
		}
	}
}

func (a *allocator) watch(ctx context.Context) {
	source := cache.NewFilteredListWatchFromClient(a.client, "pods", a.namespace, func(o *meta.ListOptions) { o.LabelSelector = appLabel + "=" + a.config.ID })
	list := source.ListWithContextFunc
	source.ListWithContextFunc = func(ctx context.Context, options meta.ListOptions) (runtime.Object, error) {
		pods, err := list(ctx, options)
		if err == nil { // the informer lists again after each error that it reports
			a.news.Put(func() { a.watchErr = nil })
		}
		return pods, err
	}
	informer := cache.NewSharedInformer(source, new(core.Pod), 0)
	report := func(object any, exists bool) {
		if last, ok := object.(cache.DeletedFinalStateUnknown); ok {
			object = last.Obj
		}
		pod := object.(*core.Pod)
		id, _ := strconv.Atoi(pod.Labels[executorLabel]) // createExecutor wrote it
		a.news.Put(func() { a.observe(id, healthOf(pod, conf.KubeExecutor), exists) })
	}
	// Both fail only once the informer runs.
	_ = informer.SetWatchErrorHandler(func(_ *cache.Reflector, err error) {
		a.news.Put(func() {
			a.watchErr = err
			a.failIfRefused(err)
		})
	})
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(pod any) { report(pod, true) }, UpdateFunc: func(_, pod any) { report(pod, true) }, DeleteFunc: func(pod any) { report(pod, false) },
	})
	informer.RunWithContext(logr.NewContext(ctx, logr.Discard()))
}

func (a *allocator) observe(id int, h health, exists bool) {
	if c, claimed := a.claims[id]; claimed {
		c.seen = true
		if h.ended && c.exited.IsZero() {
			c.exited = a.clock()
		}
		a.claims[id] = c
	}
	if a.pods[id] = h; !exists {
		delete(a.pods, id)
		delete(a.deleted, id)
	}
}

func (a *allocator) turn(ctx context.Context) {
	news, _ := a.news.Take()
	for _, apply := range news {
		apply()
	}
	a.reviewClaims()
	a.now, a.situation.target = a.clock(), int(a.cluster.target.Load())
	a.mayCreate = !a.now.Before(a.nextBatch) && a.creating.isOver(a.now) && a.Failure() == nil
	steps := plan(a.situation)
	for _, id := range steps.running {
		a.Running(strconv.Itoa(id))
	}
	for id, loss := range steps.lost {
		a.creating.fail(a.now)
		if !a.claims[id].joined {
			a.falseStart = loss.Reason
		}
		a.Ended(strconv.Itoa(id), loss)
	}
	for _, id := range steps.surplus {
		a.Ended(strconv.Itoa(id), sched.Loss{Reason: event.Unneeded})
	}
	a.deleteAll(ctx, steps.delete)
	a.createAll(ctx, steps.create)
	a.judge(steps.obstacle)
}

// reviewClaims brings the claims into line with the fleet.
func (a *allocator) reviewClaims() {
	for id, c := range a.claims {
		if wanted, joined := a.Standing(strconv.Itoa(id)); wanted {
			c.joined = joined
			a.claims[id] = c
		} else {
			delete(a.claims, id)
		}
	}
}

// deleteAll leaves a failure to a later turn, and to Close to report.
func (a *allocator) deleteAll(ctx context.Context, ids []int) {
	if !a.deleting.isOver(a.now) {
		return
	}
	for _, id := range ids {
		if err := a.removeOnce(ctx, "pods", executorPod(a.config.ID, id)); err != nil {
			a.backOffFrom(err, &a.deleting)
			return
		}
		a.deleted[id] = true
	}
}

// backOffFrom starts the pause after a failed call. A Retry-After holds back calls of both kinds.
func (a *allocator) backOffFrom(err error, pause *backOff) {
	now := a.clock()
	pause.fail(now)
	if wait := retryAfter(err); wait > 0 {
		a.creating.holdUntil(now.Add(wait))
		a.deleting.holdUntil(now.Add(wait))
	}
}

// failIfRefused ends an application that cannot get its first executor. One that has had some may outlast the refusal.
func (a *allocator) failIfRefused(err error) {
	if !a.everJoined && a.Joined() == 0 && a.refused(err) {
		a.Fail(a.explain(err))
	}
}

func (a *allocator) createAll(ctx context.Context, ids []int) {
	if !a.creating.isOver(a.now) { // a deletion in this turn was throttled
		return
	}
	for _, id := range ids {
		if _, claimed := a.claims[id]; !claimed {
			a.claims[id], a.nextID = claim{}, id+1
			a.Admit(strconv.Itoa(id), a.assignment.Cores)
		}
	}
	for _, id := range ids {
		if a.createErr = a.createExecutor(ctx, id); a.createErr != nil && !apierrors.IsAlreadyExists(a.createErr) {
			a.backOffFrom(a.createErr, &a.creating)
			a.failIfRefused(a.createErr)
			return
		}
		a.claims[id], a.createErr, a.nextBatch = claim{created: a.clock()}, nil, a.now.Add(conf.KubeBatchDelay.Get(a.config.Settings))
	}
}

// judge tells of what keeps executors away, and ends an application that has had none for too long.
func (a *allocator) judge(obstacle health) {
	joined, err := a.Joined(), cmp.Or(a.createErr, a.watchErr)
	a.everJoined = a.everJoined || joined > 0
	if joined > 0 || a.situation.target == 0 {
		a.falseStart = ""
	}
	switch {
	case joined >= a.situation.target:
		obstacle = health{}
	case err != nil:
		obstacle = health{reason: a.explain(err).Error()}
	case obstacle.reason == "":
		obstacle.reason = a.falseStart
	}
	tell, giveUp := a.endure(a.now, obstacle, joined > 0 || a.situation.target == 0)
	if giveUp != nil {
		a.Fail(errors.New("no executor can start: " + giveUp.Error()))
	} else if tell {
		a.config.Warn("waiting for executors: " + obstacle.reason)
	}
}
