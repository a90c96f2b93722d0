package conf

// The settings of the web pages.
var (
	UIToken = String("flint.ui.token", "", "The password of the web pages, with any user name. Without one they stay on loopback.").
		Require("empty or at least 16 characters", func(token string) bool { return token == "" || len(token) >= 16 })
)
