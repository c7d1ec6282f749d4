// Package leash starts children that cannot outlive Chela, however it ends.
package leash
