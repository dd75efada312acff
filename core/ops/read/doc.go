// Package read holds the sources of files. A reader embeds Files or IndexedFiles and supplies a format
// from arrowio/formats. Listing, file order, reading ahead, resuming and a rank's share are shared.
//
//  1. Files are listed once, in Describe. A copy that select narrows keeps that listing.
//  2. A record's key depends on its file's relative name and its number, so moving the data changes no draw.
//  3. A bad record fails alone. Damage that hides the records after it is one failed element.
//  4. Neither the records nor the failures depend on the memory limit, or on where the files lie.
package read
