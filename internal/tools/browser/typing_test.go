package browser

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyAWholeNameNamesAHost(t *testing.T) {
	const message = "Log in at Example.com. Use me@mail.example, then https://www.my-shop.example:8443/cart, 127.0.0.1 and 在bücher.example上"
	for host, named := range map[string]bool{
		"example.com": true, "www.example.com": true, "my-shop.example": true, "127.0.0.1": true, "bücher.example": true,
		"example.co": false, "ample.com": false, "shop.example": false, "27.0.0.1": false, "cher.example": false, "mail.example": false,
	} {
		require.Equal(t, named, namesHost(message, host), host)
	}
}
