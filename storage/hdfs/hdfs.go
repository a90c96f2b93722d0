// Package hdfs lets Flint read and write hdfs:// paths, and run tasks where their blocks lie. Import it for that effect:
//
//	import _ "github.com/flint/flint/storage/hdfs"
//
// It reads $HADOOP_CONF_DIR, and acts as $HADOOP_USER_NAME or else the current user. It has no Kerberos.
package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"os/user"
	"strings"
	"sync"

	gohdfs "github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"github.com/flint/flint/connector"
	"github.com/flint/flint/internal/base/conf"
)

const defaultPort = "8020"

func init() {
	connector.Register(connector.Scheme{Name: "hdfs", DefaultAuthority: defaultAuthority, Open: open})
}

// loaders has a func() (hadoopconf.HadoopConf, error) for each folder of configuration, which reads it once.
var loaders sync.Map

func fromFiles() (hadoopconf.HadoopConf, error) {
	folders := [2]string{os.Getenv("HADOOP_CONF_DIR"), os.Getenv("HADOOP_HOME")}
	load, _ := loaders.LoadOrStore(folders, sync.OnceValues(hadoopconf.LoadFromEnvironment))
	return load.(func() (hadoopconf.HadoopConf, error))()
}

func configuration(s *conf.Settings) (hadoopconf.HadoopConf, error) {
	files, err := fromFiles()
	if err != nil {
		return nil, fmt.Errorf("read $HADOOP_CONF_DIR: %w", err)
	}
	all := hadoopconf.HadoopConf{}
	maps.Copy(all, files)
	for key, value := range conf.HDFS.Get(s) {
		all["dfs."+key] = value
	}
	for key, value := range conf.HadoopIPC.Get(s) {
		all["ipc."+key] = value
	}
	if size, ok := conf.HDFS.Get(s)["block.size"]; ok && conf.HDFS.Get(s)["blocksize"] == "" {
		all["dfs.blocksize"] = size // its older name
	}
	return all, nil
}

func defaultAuthority(settings connector.Settings) (string, error) {
	s := conf.Trust(settings)
	all, err := configuration(s)
	if err != nil {
		return "", err
	}
	u, err := url.Parse(cmp.Or(conf.DefaultFS.Get(s), all["fs.defaultFS"]))
	if err != nil || u.Scheme != "hdfs" || u.Host == "" {
		return "", fmt.Errorf("no NameNode is known: write hdfs://HOST:PORT/PATH, or set $HADOOP_CONF_DIR or %s", conf.DefaultFS.Name())
	}
	return u.Host, nil
}

// systems has a *system for each authority and set of settings. They last as long as the process.
var systems sync.Map

func open(authority string, settings connector.Settings) (connector.FileSystem, error) {
	s := conf.Trust(settings)
	identity := fmt.Sprint(authority, conf.HDFS.Get(s), conf.HadoopIPC.Get(s), s.LogLevel())
	if known, ok := systems.Load(identity); ok {
		return known.(*system), nil
	}
	made, err := newSystem(authority, s)
	if err != nil {
		return nil, err
	}
	known, _ := systems.LoadOrStore(identity, made)
	return known.(*system), nil
}

// newSystem does not connect, so that a NameNode which is away is waited for like at any later call.
func newSystem(authority string, s *conf.Settings) (*system, error) {
	all, err := configuration(s)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(all["hadoop.security.authentication"], "kerberos") {
		return nil, connector.Permanent(errors.New("the store refuses: it needs Kerberos, which Flint does not have"))
	}
	tuned, err := readSettings(all, s.LogLevel())
	if err != nil {
		return nil, connector.Permanent(err)
	}
	options := gohdfs.ClientOptionsFromConf(all)
	if options.Addresses = all.NamenodesForNameservice(authority); len(options.Addresses) == 0 {
		u := url.URL{Host: authority}
		options.Addresses = []string{net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort))}
	}
	if options.User = os.Getenv("HADOOP_USER_NAME"); options.User == "" {
		current, err := user.Current()
		if err != nil {
			return nil, errors.Join(err, errors.New("set $HADOOP_USER_NAME"))
		}
		options.User = current.Username
	}
	return &system{settings: tuned, options: options, names: newNameService(options.Addresses, options.User, tuned)}, nil
}
