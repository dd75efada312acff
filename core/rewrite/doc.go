// Package rewrite holds the passes over a plan: those that spare work, and those that follow what a
// split among processes leaves alike.
//
// Its contract:
//  1. A pass reads a node's traits and properties, and the small interfaces that are declared here.
//     It imports no operator, and names one only to build it.
//  2. A pass changes no dataset, since others may build on it. It returns a new reference to a node that
//     stands in for the old one, with the same identity, positions and draws.
//  3. At a step whose traits promise nothing, a pass stops, or assumes the worst.
package rewrite
