package programs

// networkTools reach other machines. Any flag that adds words of the caller's
// choosing to a request makes it a Send.
var networkTools = []entry{
	{
		names: "curl", handle: curl,
		options: []option{
			{inert, "-s --silent -S --show-error -f --fail --fail-with-body -L --location -i --include -I --head -v --verbose " +
				"-k --insecure -g --globoff -N --no-buffer -# --progress-bar --no-progress-meter -4 -6 -q --compressed --http1.1 " +
				"--http2 --tlsv1.2 --proto= -m= --max-time= --connect-timeout= --retry= --retry-delay= --retry-max-time= " +
				"--retry-all-errors --retry-connrefused --max-redirs= --max-filesize= --limit-rate= -r= --range= -C= " +
				"-X= --request= --url= -G --get -O --remote-name --remote-name-all -o= --output= --output-dir= --create-dirs"},
			{atFile, "-H= --header= -w= --write-out="},
			{sends | atFile, "-d= --data= --data-binary= --data-ascii= --data-urlencode= --json= -F= --form= --url-query= --variable="},
			{sends, "--data-raw= --form-string= -u= --user= --oauth2-bearer= -A= --user-agent= -e= --referer= -b= --cookie="},
			{sends | reads, "-T= --upload-file= -E= --cert= --key= --netrc-file="},
			{reads, "--cacert= --etag-compare="},
			{writes, "-D= --dump-header= -c= --cookie-jar= --trace= --trace-ascii= --stderr= --etag-save= --libcurl= --hsts= --alt-svc="},
			// These send the request somewhere other than the URL says.
			{elsewhere, "-x= --proxy= --preproxy= --socks4= --socks5= --socks5-hostname= --resolve= --connect-to= --doh-url= " +
				"--unix-socket= --abstract-unix-socket="},
			{elsewhere | reads, "-K= --config="},
			{runs, "-J --remote-header-name -n --netrc --netrc-optional"},
			{informs, "--version -V"},
		},
	},
	{
		names: "wget", handle: wget,
		options: []option{
			{inert, "-q --quiet -nv --no-verbose -v -c --continue -nc --no-clobber -N -S --server-response --spider -4 -6 " +
				"--no-check-certificate --show-progress --progress= -T= --timeout= -t= --tries= --max-redirect= --method= " +
				"--header= -O= --output-document= -P= --directory-prefix="},
			{sends, "--post-data= --body-data= --user= --password= --http-user= --http-password= -U= --user-agent= --referer="},
			{sends | reads, "--post-file= --body-file= --load-cookies= --certificate= --private-key="},
			{writes, "-o= --output-file= -a= --append-output= --save-cookies="},
			{elsewhere | reads, "-i= --input-file= --config="},
			{elsewhere, "-e= --execute="},
			{shellCode, "--use-askpass="},
		},
	},
	{names: "http https xh aria2c lynx w3m links grpcurl websocat wscat ab wrk hey", does: runs | sends, operands: []role{atFile}},
	{
		names: "ssh autossh mosh", ordered: true, handle: ssh,
		options: []option{
			{inert, "-4 -6 -a -A -C -f -g -G -k -K -n -N -q -s -t -T -v -x -X -y -Y -b= -B= -c= -e= -l= -m= -o= -p= -J= -W= -R= -S= -O="},
			{listens, "-L= -D="},
			// The key is used, never shown.
			{inert, "-i="},
			{runs | reads, "-F= -I="},
			{writes, "-E="},
			{informs, "-V"},
		},
	},
	{
		names: "scp", handle: copyRemote,
		options: []option{{inert, "-3 -4 -6 -B -C -O -p -q -v -c= -i= -J= -l= -o= -P="}, {recursive | throughLinks, "-r"}, {runs | reads, "-F="}, {shellCode, "-S= -D="}},
	},
	{
		names: "sftp", handle: sftp,
		options: []option{
			{inert, "-4 -6 -a -C -f -N -p -q -r -v -B= -c= -i= -J= -l= -o= -P= -R="},
			{reads, "-b="},
			{runs | reads, "-F="},
			{shellCode, "-S= -D="},
		},
	},
	{
		names: "rsync", handle: copyRemote,
		options: []option{
			{inert, "-v --verbose -q --quiet -z --compress -h --human-readable -P --progress --partial -u --update -c --checksum " +
				"-l -p -t -g -o -D -i --itemize-changes --stats --info= --exclude= --include= --ignore-existing -n --dry-run " +
				"--delete --delete-before --delete-during --delete-delay --delete-after --delete-excluded --del " +
				"--remove-source-files -e= --rsh= --port= --timeout= --bwlimit= --chmod= --rsync-path="},
			{recursive, "-a --archive -r --recursive"},
			{recursive | throughLinks, "-L --copy-links -k --copy-dirlinks --copy-unsafe-links"},
			{reads, "--exclude-from= --include-from= --password-file="},
			{reads | runs, "--files-from="},
			{writes, "--log-file= --write-batch= --only-write-batch="},
			{runs | writes | some, "--backup-dir= -T= --temp-dir= --partial-dir="},
			{runs, "-f= --filter="},
			{listens | runs, "--daemon"},
		},
	},
	{
		names: "nc ncat netcat telnet", handle: netcat,
		options: []option{
			{inert, "-4 -6 -n -N -u -v -z -k -w= -q= -i= -p= -s= --ssl"},
			{listens, "-l --listen"},
			{shellCode, "-e= -c= --exec= --sh-exec="},
			{elsewhere, "-U -x= -X= --proxy="},
			{writes, "-o="},
		},
	},
	{names: "ftp lftp tftp socat sshpass ssh-copy-id rclone mail mailx sendmail mutt nmap", does: runs | sends},
	{names: "ngrok cloudflared", does: runs | sends | listens},
	// A name that is looked up can carry data.
	{names: "ping ping6 traceroute dig nslookup host whois", does: sends, lenient: true, options: []option{{reads, "-f="}}},
	{
		names: "openssl", does: runs,
		options:     []option{{reads, "-in= -key= -inkey= -signkey= -CAkey="}, {writes, "-out= -keyout="}},
		subcommands: []entry{{names: "s_client s_time", does: runs | sends}, {names: "s_server", does: runs | listens}},
	},
}

// elsewhere is a flag that sends data to a place that the analysis cannot name.
const elsewhere = sends | runs
