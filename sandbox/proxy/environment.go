package proxy

import (
	"strconv"
	"strings"
)

// Environment returns the variables that lead programs to the proxy, and make them trust it. Tools let their own
// variables win over their files, so these hold whatever a file says. getenv gives the command's other variables.
func (p *Proxy) Environment(getenv func(string) string) (env []string) {
	set := func(value string, names ...string) {
		for _, name := range names {
			env = append(env, name+"="+value)
		}
	}
	set("http://"+p.listener.Addr().String(), "http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY")
	set("localhost,.localhost,127.0.0.1,::1,0.0.0.0", "no_proxy", "NO_PROXY")
	set("1", "NODE_USE_ENV_PROXY")
	r := p.rules.Registries
	if r == nil {
		return env
	}
	set("http://"+p.listener.Addr().String(), "npm_config_proxy", "npm_config_https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY",
		"PIP_PROXY", "CARGO_HTTP_PROXY")
	set("localhost,127.0.0.1", "npm_config_noproxy")
	set(r.Trust+bundleFile, "SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT",
		"CARGO_HTTP_CAINFO", "BUNDLE_SSL_CA_CERT")
	set(r.Trust+nodeFile, "NODE_EXTRA_CA_CERTS")
	set(r.Trust+wgetFile, "WGETRC")
	if r.ReplacesNodeAuthorities {
		set(r.Trust+bundleFile, "npm_config_cafile")
	}
	set("false", "npm_config_audit", "YARN_ENABLE_TELEMETRY") // Both would send data.

	// JAVA_TOOL_OPTIONS would reach every JVM, but each would print a line about it.
	port := strconv.Itoa(p.Port())
	java := strings.Join([]string{
		"", "http.proxyHost=127.0.0.1", "http.proxyPort=" + port, "https.proxyHost=127.0.0.1", "https.proxyPort=" + port,
		"javax.net.ssl.trustStore=" + r.Trust + javaFile, "javax.net.ssl.trustStoreType=JKS",
		"javax.net.ssl.trustStorePassword=" + javaPassword,
		"aether.connector.http.useSystemProperties=true", "aether.transport.apache.useSystemProperties=true",
	}, " -D")
	for _, name := range []string{"MAVEN_OPTS", "GRADLE_OPTS"} {
		set(strings.TrimSpace(getenv(name)+java), name)
	}
	return env
}
