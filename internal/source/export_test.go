package source

// NewDriver lets tests run the two steps of Open apart.
var NewDriver = newDriver
