// A peer for `make bench`: TCP and UDP echo on Asio, on one thread, at 127.0.0.1:PORT.
// Given a certificate and its key, it speaks TLS on the TCP port.
#include <array>
#include <asio.hpp>
#include <asio/ssl.hpp>
#include <iostream>
#include <memory>
#include <optional>
#include <string>

using asio::ip::tcp;
using asio::ip::udp;

namespace
{

// Takes any burst of the benchmark in one read. Only the pages that are used become resident.
using Buffer = std::array<char, 64 * 1024>;

template <typename Stream> class Session : public std::enable_shared_from_this<Session<Stream>>
{
      public:
	template <typename... Parts>
	explicit Session(Parts &&...parts) : socket_(std::forward<Parts>(parts)...)
	{
		socket_.lowest_layer().set_option(tcp::no_delay(true));
	}

	void shake_hands()
	{
		socket_.async_handshake(Stream::server,
					[self = this->shared_from_this()](std::error_code error) {
						if (!error)
							self->read();
					});
	}

	void read()
	{
		socket_.async_read_some(
			asio::buffer(buffer_),
			[self = this->shared_from_this()](std::error_code error, std::size_t len) {
				if (!error)
					self->write(len);
			});
	}

      private:
	void write(std::size_t len)
	{
		asio::async_write(
			socket_, asio::buffer(buffer_, len),
			[self = this->shared_from_this()](std::error_code error, std::size_t) {
				if (!error)
					self->read();
			});
	}

	Stream socket_;
	Buffer buffer_;
};

using TlsSession = Session<asio::ssl::stream<tcp::socket>>;
using TlsContext = std::optional<asio::ssl::context>;

// The cipher is the one that Yodel chooses. OpenSSL's own first choice is the slower AES-256.
TlsContext load_tls(const char *certificate, const char *key)
{
	asio::ssl::context tls(asio::ssl::context::tls_server);

	tls.use_certificate_chain_file(certificate);
	tls.use_private_key_file(key, asio::ssl::context::pem);
	SSL_CTX_set_ciphersuites(tls.native_handle(), "TLS_AES_128_GCM_SHA256");
	return tls;
}

void accept_sessions(tcp::acceptor &acceptor, TlsContext &tls)
{
	acceptor.async_accept([&acceptor, &tls](std::error_code error, tcp::socket socket) {
		if (!error && tls)
			std::make_shared<TlsSession>(std::move(socket), *tls)->shake_hands();
		else if (!error)
			std::make_shared<Session<tcp::socket>>(std::move(socket))->read();
		accept_sessions(acceptor, tls);
	});
}

class DatagramEcho
{
      public:
	DatagramEcho(asio::io_context &context, const udp::endpoint &local)
	    : socket_(context, local)
	{
		receive();
	}

      private:
	void receive()
	{
		socket_.async_receive_from(asio::buffer(buffer_), sender_,
					   [this](std::error_code error, std::size_t len) {
						   error ? receive() : send(len);
					   });
	}

	void send(std::size_t len)
	{
		socket_.async_send_to(asio::buffer(buffer_, len), sender_,
				      [this](std::error_code, std::size_t) { receive(); });
	}

	udp::socket socket_;
	udp::endpoint sender_;
	Buffer buffer_;
};

} // namespace

int main(int argc, char **argv)
try {
	if (argc != 2 && argc != 4) {
		std::cerr << "Usage: asio-echo PORT [CERTIFICATE KEY]\n";
		return 2;
	}
	const auto address = asio::ip::address_v4::loopback();
	const auto port = static_cast<unsigned short>(std::stoi(argv[1]));
	// With one thread, Asio can do without its locks.
	asio::io_context context(ASIO_CONCURRENCY_HINT_UNSAFE);
	DatagramEcho datagrams(context, { address, port });
	tcp::acceptor acceptor(context, { address, port });
	TlsContext tls = argc == 4 ? load_tls(argv[2], argv[3]) : std::nullopt;

	accept_sessions(acceptor, tls);
	context.run();
} catch (const std::exception &error) {
	std::cerr << "asio-echo: " << error.what() << '\n';
	return 1;
}
