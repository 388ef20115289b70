// A peer for `make bench`: TCP and UDP echo on Asio, on one thread, at 127.0.0.1:PORT.
#include <array>
#include <asio.hpp>
#include <iostream>
#include <memory>
#include <string>

using asio::ip::tcp;
using asio::ip::udp;

namespace
{

// Takes any burst of the benchmark in one read. Only the pages that are used become resident.
using Buffer = std::array<char, 64 * 1024>;

class Session : public std::enable_shared_from_this<Session>
{
      public:
	explicit Session(tcp::socket socket) : socket_(std::move(socket))
	{
		socket_.set_option(tcp::no_delay(true));
	}

	void read()
	{
		socket_.async_read_some(
			asio::buffer(buffer_),
			[self = shared_from_this()](std::error_code error, std::size_t len) {
				if (!error)
					self->write(len);
			});
	}

      private:
	void write(std::size_t len)
	{
		asio::async_write(socket_, asio::buffer(buffer_, len),
				  [self = shared_from_this()](std::error_code error, std::size_t) {
					  if (!error)
						  self->read();
				  });
	}

	tcp::socket socket_;
	Buffer buffer_;
};

void accept_sessions(tcp::acceptor &acceptor)
{
	acceptor.async_accept([&acceptor](std::error_code error, tcp::socket socket) {
		if (!error)
			std::make_shared<Session>(std::move(socket))->read();
		accept_sessions(acceptor);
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
	if (argc != 2) {
		std::cerr << "Usage: asio-echo PORT\n";
		return 2;
	}
	const auto address = asio::ip::address_v4::loopback();
	const auto port = static_cast<unsigned short>(std::stoi(argv[1]));
	// With one thread, Asio can do without its locks.
	asio::io_context context(ASIO_CONCURRENCY_HINT_UNSAFE);
	DatagramEcho datagrams(context, { address, port });
	tcp::acceptor acceptor(context, { address, port });

	accept_sessions(acceptor);
	context.run();
} catch (const std::exception &error) {
	std::cerr << "asio-echo: " << error.what() << '\n';
	return 1;
}
