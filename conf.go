package flint

import (
	"maps"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/appfiles"
	"github.com/flint/flint/internal/base/conf"
)

// Conf holds the settings that a program makes in code. They win over those given to flint submit.
// [NewContext] checks them.
type Conf struct{ values map[string]string }

// NewConf returns a Conf with nothing set.
func NewConf() *Conf { return &Conf{} }

// Set sets a key, such as "spark.task.maxFailures", and returns c.
func (c *Conf) Set(key, value string) *Conf {
	if c.values == nil {
		c.values = map[string]string{}
	}
	c.values[key] = value
	return c
}

// SetMaster says where tasks run, as in "local[4]" or "local-cluster[2,1,1024]", and returns c.
// Leave it unset in a program that flint submit should be able to run anywhere; the default is "local[*]".
func (c *Conf) SetMaster(master string) *Conf { return c.Set(conf.MasterURL.Name(), master) }

// SetAppName names the application, and returns c.
func (c *Conf) SetAppName(name string) *Conf { return c.Set(conf.AppName.Name(), name) }

// Setting returns the value that a key was set to, in code or by flint submit. The key may be one of your own.
func (sc *Context) Setting(key string) (value string, set bool) { return sc.app.Settings.Lookup(key) }

// Settings returns a copy of all the settings that were given a value. It is for a connector's work outside a job.
func (sc *Context) Settings() connector.Settings { return maps.Clone(sc.app.Settings.All()) }

// FilePath returns where this process finds a file that flint submit --files, or the setting
// spark.files, names. name is the last part of that file's path. It works in tasks and on the driver.
func FilePath(name string) string { return appfiles.Path(name) }

// settings puts c, which may be nil, on top of what flint submit passed.
func (c *Conf) settings() (*conf.Settings, error) {
	submitted, err := conf.FromEnvironment()
	if err != nil {
		return nil, err
	}
	program := conf.Layer{Origin: "the program"}
	if c != nil {
		program.Values = maps.Clone(c.values)
	}
	return conf.New(submitted, program)
}
