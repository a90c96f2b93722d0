// Package outagetest holds only tests. It is the fault runner for storage and databases: small jobs read and write real
// servers through proxies, while outages that a seed chooses strike them. What each job leaves is compared with a model.
package outagetest
