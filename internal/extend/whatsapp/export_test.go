package whatsapp

// FirstCodeWait lets a test do without that wait.
var FirstCodeWait = &firstCodeWait
