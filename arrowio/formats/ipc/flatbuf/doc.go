// Package flatbuf is the code that flatc generates from Apache Arrow's Schema.fbs, Message.fbs and
// File.fbs. It is the Apache Software Foundation's, under the Apache License 2.0.
//
// Arrow Go has the same code in an internal package, which cannot be imported. generate.sh takes it
// from the release that go.mod names.
//
// The accessors check nothing. A bad offset panics, and an index may lie beyond its vector.
package flatbuf

//go:generate bash generate.sh
