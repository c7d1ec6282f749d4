// Package oracle checks Chela's providers against the vendors' own SDKs: the same
// conversation must make the same request, and the same stream the same reply. It is
// a module of its own, so that the SDKs stay out of Chela's build.
package oracle
