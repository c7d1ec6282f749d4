package connection

import "maps"

// secretNames has the end of the variable's name for each key that is kept in .env.
var secretNames = map[string]string{"url": "URL", "password": "PASSWORD", "oauth.clientSecret": "CLIENT_SECRET", "oauth.refreshToken": "REFRESH_TOKEN"}

// SecretVariable returns the usual name in .env of the secret at one of a connection's keys.
func SecretVariable(id, key string) string { return Variable(id, secretNames[key]) }

// Secrets returns a connection's secrets by their keys. A feed's address is one.
func (c Config) Secrets() map[string]string {
	secrets := map[string]string{"password": string(c.Password), "oauth.clientSecret": string(c.OAuth.ClientSecret), "oauth.refreshToken": string(c.OAuth.RefreshToken)}
	if c.Kind == ICS {
		secrets["url"] = c.URL
	}
	maps.DeleteFunc(secrets, func(_, value string) bool { return value == "" })
	return secrets
}
