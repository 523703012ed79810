// Package folder locks a worker's data folder and keeps the identity in it,
// which tells a restart from a second worker of the same name.
package folder
